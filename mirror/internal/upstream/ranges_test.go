package upstream_test

import (
	"crypto/tls"
	"fmt"
	"iter"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// In these tests a range has 4,000 bytes, and the layer has 24.
const (
	rangedSize = 8000
	rangeSize  = 4000
)

var largeLayer = noise(24 * rangeSize)

// memoryFile is an upstream.File that notes each byte.
type memoryFile struct {
	mu      sync.Mutex
	content []byte
	arrived []bool
}

func fileOf(size int) *memoryFile {
	return &memoryFile{content: make([]byte, size), arrived: make([]bool, size)}
}

func (f *memoryFile) WriteAt(p []byte, offset int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for i, b := range p {
		at := int(offset) + i
		if at >= len(f.content) || f.arrived[at] && f.content[at] != b {
			return i, fmt.Errorf("byte %d does not fit", at)
		}
		f.content[at] = b
		f.arrived[at] = true
	}
	return len(p), nil
}

func (f *memoryFile) Missing() iter.Seq2[int64, int64] {
	return func(yield func(int64, int64) bool) {
		for start, end := 0, 0; start < len(f.arrived); start = end {
			for end < len(f.arrived) && f.arrived[end] == f.arrived[start] {
				end++
			}
			if !f.arrived[start] && !yield(int64(start), int64(end)) {
				return
			}
		}
	}
}

func (f *memoryFile) fill(response *upstream.Response, err error) (string, error) {
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	err = response.Fill(f, response.Body)
	return string(f.content), err
}

func rangingPool(t *testing.T, s *server, login config.Credentials) *upstream.Pool {
	options := standingIn(s, login)
	options.RangedSize = rangedSize
	return newPool(t, options)
}

func rangingRepository(t *testing.T, s *server) *upstream.Repository {
	return rangingPool(t, s, config.Credentials{}).Repository(host, "app", anonymous)
}

// fillLayer expects a size, which is negative if unknown.
func fillLayer(t *testing.T, repo *upstream.Repository, f *memoryFile, size int) (string, error) {
	return f.fill(repo.OpenBlob(t.Context(), upstream.BlobRequest{Digest: digest.FromString(largeLayer), Size: int64(size), Into: f}))
}

func wantsLayer(t *testing.T, repo *upstream.Repository, size int) {
	t.Helper()
	wants(t, largeLayer)(fillLayer(t, repo, fileOf(len(largeLayer)), size))
}

func forRanges(ranged, whole http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Range") != "" {
			ranged(w, r)
		} else {
			whole(w, r)
		}
	}
}

func eachRangeOfTheLayer() (all []string) {
	for start := 0; start < len(largeLayer); start += rangeSize {
		all = append(all, fmt.Sprintf("bytes=%d-%d", start, start+rangeSize-1))
	}
	slices.Sort(all)
	return all
}

func sorted(all []string) []string { return slices.Sorted(slices.Values(all)) }

// eightAtOnce holds each answer after its headers, until eight have begun.
func eightAtOnce(next http.HandlerFunc) http.HandlerFunc {
	var begun atomic.Int64
	all := make(chan struct{})
	return func(w http.ResponseWriter, r *http.Request) {
		if begun.Add(1) == 8 {
			close(all)
		}
		next(&heldWriter{ResponseWriter: w, request: r, until: all}, r)
	}
}

type heldWriter struct {
	http.ResponseWriter
	request *http.Request
	until   <-chan struct{}
}

func (w *heldWriter) Write(p []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).Flush()
	select {
	case <-w.until:
	case <-w.request.Context().Done():
	}
	return w.ResponseWriter.Write(p)
}

func TestALargeBlobComesOnceOverEightConnectionsEvenIfHTTP2IsOffered(t *testing.T) {
	s := unstarted(t, eightAtOnce(ranges(largeLayer)))
	s.EnableHTTP2 = true
	s.TLS = &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	s.StartTLS()
	options := upstream.Options{RangedSize: rangedSize, Upstreams: map[string]config.Upstream{host: {URL: parse(s.URL), CAFile: s.caFile(t)}}}
	wantsLayer(t, newPool(t, options).Repository(host, "app", anonymous), len(largeLayer))
	equal(t, sorted(s.headers("Range")), eachRangeOfTheLayer()...)
	connections := s.each(func(r *http.Request) string { return r.RemoteAddr })
	count(t, "connections of the first ranges", len(slices.Compact(sorted(connections[:8]))), 8)
}

func TestABlobOfUnknownSizeGoesOnInRanges(t *testing.T) {
	wantsLayer(t, rangingRepository(t, serve(t, eightAtOnce(ranges(largeLayer)))), -1)
}

func TestOnlyWhatAFileLacksIsAskedFor(t *testing.T) {
	for lacks, asked := range map[[2]int]string{{10_000, 11_000}: "bytes=10000-10999", {0, 0}: "bytes=95999-95999"} {
		s := serve(t, ranges(largeLayer))
		f := fileOf(len(largeLayer))
		_, _ = f.WriteAt([]byte(largeLayer[:lacks[0]]), 0)
		_, _ = f.WriteAt([]byte(largeLayer[lacks[1]:]), int64(lacks[1]))
		wants(t, largeLayer)(fillLayer(t, rangingRepository(t, s), f, len(largeLayer)))
		equal(t, s.headers("Range"), asked)
	}
}

// oddRanges are answers to a request for a range that are of no use.
func oddRanges() map[string]http.HandlerFunc {
	part := largeLayer[1 : rangeSize+1]
	return map[string]http.HandlerFunc{
		"ignored":       ok(largeLayer),
		"416":           reply(416, ""),
		"400":           reply(400, ""),
		"403":           reply(403, ""),
		"500":           reply(500, ""),
		"another start": reply(206, part, "Content-Range", "bytes 1-4000/96000"),
		"not described": reply(206, part),
		"no total":      reply(206, part, "Content-Range", "bytes 0-3999/*"),
		"with 200":      ok(part, "Content-Length", "4000"),
		"too short":     reply(206, "x", "Content-Range", "bytes 0-3999/96000"),
		"compressed":    reply(206, gzipped(part), "Content-Range", "bytes 0-3999/96000", "Content-Encoding", "gzip"),
	}
}

func TestABlobComesAsOneStreamWhereRangesFail(t *testing.T) {
	whole := ok(largeLayer, "Content-Length", fmt.Sprint(len(largeLayer)))
	for name, odd := range oddRanges() {
		t.Run(name, func(t *testing.T) {
			for _, size := range []int{len(largeLayer), -1} {
				s := serve(t, forRanges(odd, whole))
				wantsLayer(t, rangingRepository(t, s), size)
				if asked := s.headers("Range"); len(asked) > 16 {
					t.Errorf("it went on asking: %q", asked)
				}
			}
			repo := rangingRepository(t, serve(t, forRanges(script(ranges(largeLayer), ranges(largeLayer), odd), whole)))
			f := fileOf(len(largeLayer))
			if name == "500" { // after good ranges that is an outage, and only the next download does without them
				fails(t, "temporary", "500")(fillLayer(t, repo, f, len(largeLayer)))
			}
			wants(t, largeLayer)(fillLayer(t, repo, f, len(largeLayer)))
		})
	}
}

func TestRangesThatAreCutToATrickleGiveWayToOneStream(t *testing.T) {
	const tooMany = 100
	oneByte := func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		start, _, _ := strings.Cut(strings.TrimPrefix(r.Header.Get("Range"), "bytes="), "-")
		r = r.Clone(r.Context())
		r.Header.Set("Range", "bytes="+start+"-"+start)
		ranges(largeLayer)(w, r)
	}
	steps := append(slices.Repeat([]http.HandlerFunc{oneByte}, tooMany), ranges(largeLayer))
	s := serve(t, forRanges(script(steps...), ranges(largeLayer)))
	options := standingIn(s, config.Credentials{})
	options.RangedSize = rangedSize
	options.StallTimeout = 500 * time.Millisecond
	wantsLayer(t, newPool(t, options).Repository(host, "app", anonymous), len(largeLayer))
	if asked := len(s.requests()); asked >= tooMany {
		t.Errorf("it made %d requests", asked)
	}
}

func TestABlobWithNoLengthComesAsOneStream(t *testing.T) {
	s := serve(t, ok(largeLayer))
	wantsLayer(t, rangingRepository(t, s), -1)
	equal(t, s.headers("Range"), "")
}

func TestABlobArrivesThroughAnyMixOfFaults(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		honest := ranges(largeLayer)
		faults := []http.HandlerFunc{drop, cut(1000, honest), reply(503, ""), reply(429, ""), reply(416, ""), ok(largeLayer)}
		steps := slices.Repeat([]http.HandlerFunc{honest}, 30)
		for range 4 {
			steps[random.IntN(len(steps)-1)] = faults[random.IntN(len(faults))]
		}
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			size := []int{-1, rangedSize, len(largeLayer), 1 << 40}[seed%4]
			wantsLayer(t, rangingRepository(t, serve(t, forRanges(script(steps...), honest))), size)
		})
	}
}

func TestRangesThatCannotGoOnFail(t *testing.T) {
	s := serve(t, script(ranges(largeLayer), reply(503, "")))
	fails(t, "temporary", "blob up.test/app@sha256:", "503")(fillLayer(t, rangingRepository(t, s), fileOf(len(largeLayer)), len(largeLayer)))
}

func TestAHostThatAllowsTwoConnectionsIsSeldomAskedForMore(t *testing.T) {
	var open, refused atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		answer := ranges(largeLayer)
		if open.Add(1) > 2 {
			refused.Add(1)
			answer = reply(429, "")
		} else {
			time.Sleep(5 * time.Millisecond)
		}
		open.Add(-1)
		answer(w, r)
	})
	wantsLayer(t, rangingRepository(t, s), len(largeLayer))
	if refused.Load() > 16 {
		t.Errorf("%d requests were refused", refused.Load())
	}
}

func TestRangesGoStraightToASignedURLWithNoLoginAndRenewIt(t *testing.T) {
	var valid, served atomic.Int64
	store := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Get("sig") != fmt.Sprint(valid.Load()) {
			reply(403, "expired")(w, r)
			return
		}
		if served.Add(1) == 10 {
			valid.Add(1)
		}
		ranges(largeLayer)(w, r)
	})
	s := serve(t, guarded(always(basic("robot", password)), askBasic, func(w http.ResponseWriter, r *http.Request) {
		redirectTo(fmt.Sprint(store.URL, "/?sig=", valid.Load()))(w, r)
	}))
	wantsLayer(t, rangingPool(t, s, robot).Repository(host, "app", configured), len(largeLayer))
	count(t, "ranges served", int(served.Load()), 24)
	equal(t, slices.Compact(store.headers("Authorization")), "")
	if asked := s.requests(); len(asked) > 12 { // the login takes up to three, and each connection renews once
		t.Errorf("the registry was asked %d times", len(asked))
	}
}

func TestRangesGiveTheirSlotsToOtherBlobs(t *testing.T) {
	release := make(chan struct{})
	var open sync.WaitGroup
	var begun atomic.Int64
	open.Add(16)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, digest.FromString("other").String()) {
			ok("other")(w, r)
			return
		}
		if begun.Add(1) <= 16 {
			open.Done()
		}
		ranges(largeLayer)(&heldWriter{ResponseWriter: w, request: r, until: release}, r)
	})
	repo := rangingRepository(t, s)
	var large sync.WaitGroup
	for range 2 {
		large.Go(func() {
			if got, err := fillLayer(t, repo, fileOf(len(largeLayer)), len(largeLayer)); err != nil || got != largeLayer {
				t.Errorf("a layer has other bytes, or the error %v", err)
			}
		})
	}
	open.Wait()
	wants(t, "other")(fileOf(5).fill(repo.OpenBlob(t.Context(), upstream.BlobRequest{Digest: digest.FromString("other"), Size: 5})))
	count(t, "ranges beside a small blob", int(begun.Load()), 16)
	wants(t, "other")(readBlob(t, repo, "other"))
	close(release)
	large.Wait()
}

func TestManyLargeBlobsAtOnceAllArrive(t *testing.T) {
	repo := rangingRepository(t, serve(t, ranges(largeLayer)))
	var all sync.WaitGroup
	for range 24 {
		all.Go(func() {
			if got, err := fillLayer(t, repo, fileOf(len(largeLayer)), len(largeLayer)); err != nil || got != largeLayer {
				t.Errorf("a layer has other bytes, or the error %v", err)
			}
		})
	}
	all.Wait()
}

func fillFile(t *testing.T, s *server) (string, error) {
	request := upstream.Request{URL: parse("https://up.test/disk.img"), Via: anonymous, Exact: true}
	return fileOf(len(largeLayer)).fill(rangingPool(t, s, config.Credentials{}).Get(t.Context(), request))
}

func TestAFileComesInRangesOnlyIfItsVersionTellsContentApart(t *testing.T) {
	date := func(age time.Duration) string { return time.Now().Add(-age).UTC().Format(http.TimeFormat) }
	for _, headers := range [][]string{{"ETag", `"1"`}, {"Last-Modified", date(time.Hour)}} {
		wants(t, largeLayer)(fillFile(t, serve(t, eightAtOnce(ranges(largeLayer, headers...)))))
	}
	for _, headers := range [][]string{nil, {"ETag", `W/"1"`}, {"Last-Modified", date(0)}} {
		s := serve(t, ranges(largeLayer, headers...))
		wants(t, largeLayer)(fillFile(t, s))
		equal(t, s.headers("Range"), "")
	}
}

func TestAFileIsNeverMadeOfTwoVersions(t *testing.T) {
	next := largeLayer[:rangeSize] + strings.Repeat("x", len(largeLayer)-rangeSize)
	for before := 1; before < 24; before += 2 {
		steps := append(slices.Repeat([]http.HandlerFunc{ranges(largeLayer, "ETag", `"1"`)}, before), ranges(next, "ETag", `"2"`))
		if got, err := fillFile(t, serve(t, script(steps...))); err == nil && got != largeLayer && got != next {
			t.Errorf("a change after %d requests gave a mix", before)
		}
	}
}
