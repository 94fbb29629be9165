package upstream_test

import (
	"archive/tar"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// ranges serves content as a file server does, with pairs of header names and values.
func ranges(content string, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		http.ServeContent(w, r, "", time.Time{}, strings.NewReader(content))
	}
}

// partly sends the first n bytes of next's answer, and then leaves the rest to then.
func partly(n int, next, then http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		next(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.Header().Set("Content-Length", strconv.Itoa(whole.Body.Len()))
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Next(n))
		http.NewResponseController(w).Flush()
		then(w, r)
	}
}

func cut(n int, next http.HandlerFunc) http.HandlerFunc { return partly(n, next, drop) }

func TestABlobCutOftenIsNeverStartedAgain(t *testing.T) {
	layer := noise(8000)
	s := serve(t, cut(1000, ranges(layer)))
	wants(t, layer)(readBlob(t, repositoryOn(t, s), layer))
	equal(t, s.headers("Range"), "", "bytes=1000-7999", "bytes=2000-7999", "bytes=3000-7999", "bytes=4000-7999", "bytes=5000-7999", "bytes=6000-7999", "bytes=7000-7999")
}

func TestABlobResumesHoweverTheRangeIsAnswered(t *testing.T) {
	layer := noise(3000)
	for name, answer := range map[string]http.HandlerFunc{
		"ignored":              ok(layer),
		"refused":              reply(416, ""),
		"started early":        reply(206, layer[500:], "Content-Range", "bytes 500-2999/3000"),
		"started late":         reply(206, layer[1500:], "Content-Range", "bytes 1500-2999/3000"),
		"ended early":          reply(206, layer[1000:2000], "Content-Range", "bytes 1000-1999/3000"),
		"not described":        reply(206, layer[1000:]),
		"with 200":             ok(layer[1000:], "Content-Range", "bytes 1000-2999/3000"),
		"with 200 and no word": ok(layer[1000:]),
		"busy":                 reply(503, ""),
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, script(cut(1000, ranges(layer)), answer, ranges(layer)))
			wants(t, layer)(readBlob(t, repositoryOn(t, s), layer))
		})
	}
}

func TestAResumptionAsksTheRegistryForANewSignedURL(t *testing.T) {
	layer := noise(3000)
	store := serve(t, script(cut(1000, ranges(layer)), ranges(layer)))
	s := serve(t, script(redirectTo(store.URL+"/?sig=1"), redirectTo(store.URL+"/?sig=2")))
	wants(t, layer)(readBlob(t, repositoryOn(t, s), layer))
	equal(t, store.requests(), "GET /?sig=1", "GET /?sig=2")
	equal(t, store.headers("Range"), "", "bytes=1000-2999")
}

func TestABlobThatCannotGoOnFails(t *testing.T) {
	layer := noise(3000)
	for name, tt := range map[string]struct {
		then  http.HandlerFunc
		class string
	}{
		"no progress": {cut(0, ranges(layer)), "temporary"},
		"missing":     {reply(404, ""), ""},
		"forbidden":   {reply(403, ""), "denied"},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, script(cut(1000, ranges(layer)), tt.then))
			fails(t, tt.class, "blob up.test/app@sha256:")(readBlob(t, repositoryOn(t, s), layer))
		})
	}
}

func impatient(t *testing.T, s *server) *upstream.Repository {
	options := standingIn(s, config.Credentials{})
	options.StallTimeout = 200 * time.Millisecond
	return newPool(t, options).Repository(host, "app", anonymous)
}

func TestAStalledBlobResumes(t *testing.T) {
	layer := noise(3000)
	s := serve(t, script(partly(1000, ranges(layer), hang), ranges(layer)))
	wants(t, layer)(readBlob(t, impatient(t, s), layer))
}

func TestABlobThatKeepsStallingSaysSo(t *testing.T) {
	s := serve(t, partly(0, ranges("layer"), hang))
	fails(t, "temporary", "less than 1.0 kB/s for 200ms")(readBlob(t, impatient(t, s), "layer"))
}

// drip sends a piece of layer at each interval, from where the client asks.
func drip(layer string, piece int, interval time.Duration) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		whole := httptest.NewRecorder()
		ranges(layer)(whole, r)
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		for part := range slices.Chunk(whole.Body.Bytes(), piece) {
			_, _ = w.Write(part)
			if http.NewResponseController(w).Flush() != nil {
				return
			}
			time.Sleep(interval)
		}
	}
}

func TestABlobBelowTheFloorRateIsTriedAgainAndThenGivenUp(t *testing.T) {
	layer := noise(100_000)
	trickle := drip(layer, 1, 20*time.Millisecond)
	var attempts atomic.Int64
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		attempts.Add(1)
		trickle(w, r)
	})
	fails(t, "temporary", "blob up.test/app@sha256:")(readBlob(t, impatient(t, s), layer))
	if attempts.Load() != 2 {
		t.Errorf("it made %d attempts", attempts.Load())
	}
}

func TestATrickleEarnsNoAttemptsByBreakingOff(t *testing.T) {
	layer := noise(100_000)
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(20 * time.Millisecond)
		cut(1, ranges(layer))(w, r)
	})
	fails(t, "temporary", "blob up.test/app@sha256:")(readBlob(t, impatient(t, s), layer))
}

func TestASlowReaderIsNoSlowUpstream(t *testing.T) {
	layer := noise(3000)
	body, _, err := openBlob(t.Context(), impatient(t, serve(t, ranges(layer))), digest.FromString(layer))
	if err != nil {
		t.Fatal(err)
	}
	defer body.Close()
	first := make([]byte, 1)
	_, _ = body.Read(first)
	time.Sleep(300 * time.Millisecond)
	rest, err := io.ReadAll(body)
	wants(t, layer)(string(first)+string(rest), err)
}

func TestOpenBlobsAreBoundedAndBlockNeitherManifestsNorTokens(t *testing.T) {
	layer := noise(100_000)
	registry := newTokenRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/manifests/") {
			serveManifest(w, r)
		} else {
			cut(60_000, ranges(layer))(w, r)
		}
	})
	repo := impatient(t, registry.server)
	var bodies []io.ReadCloser
	for range 16 {
		body, _, err := openBlob(t.Context(), repo, digest.FromString(layer))
		if err != nil {
			t.Fatal(err)
		}
		defer body.Close()
		bodies = append(bodies, body)
	}

	// This waits for longer than the stall timeout, as do the unread bodies.
	before := len(registry.requests())
	ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
	defer cancel()
	if _, _, err := openBlob(ctx, repo, digest.FromString(layer)); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("the 17th blob got %v, want it to wait", err)
	}
	count(t, "requests while waiting", len(registry.requests())-before, 0)

	registry.expireTokens()
	wants(t, manifest)(pull(t, repo))
	registry.expireTokens()
	for _, body := range bodies {
		got, err := io.ReadAll(body)
		wants(t, layer)(string(got), err)
	}
	wants(t, layer)(readBlob(t, repo, layer))
}

func TestClosingABlobFreesItsSlotAndConnection(t *testing.T) {
	ended := make(chan struct{})
	repo := repositoryOn(t, serve(t, partly(1, ranges("layer"), func(w http.ResponseWriter, r *http.Request) {
		hang(w, r)
		ended <- struct{}{}
	})))
	for range 20 {
		body, size, err := openBlob(t.Context(), repo, digest.FromString("layer"))
		if err != nil || size != 5 {
			t.Fatalf("got size %d, %v", size, err)
		}
		body.Close()
		<-ended
	}
}

func TestAFileResumesOnlyIfItIsTheSame(t *testing.T) {
	file := noise(20_000)
	other := "x" + file[1:]
	zipped := ok(gzipped(file), "Content-Encoding", "gzip", "ETag", `"1"`)
	for name, tt := range map[string]struct {
		first, then http.HandlerFunc
		ranges      []string // nil if it must fail
	}{
		"by ETag":                {ranges(file, "ETag", `"1"`), ranges(file, "ETag", `"1"`), []string{"", "bytes=9000-19999"}},
		"with no validator":      {ranges(file), ranges(file), []string{"", ""}},
		"compressed":             {zipped, zipped, []string{"", ""}},
		"with ETags by server":   {ranges(file, "ETag", `"1"`), ranges(file, "ETag", `"2"`), []string{"", "bytes=9000-19999", ""}},
		"changed":                {ranges(file, "ETag", `"1"`), ranges(other, "ETag", `"2"`), nil},
		"changed without a word": {ranges(file), ranges(other), nil},
		"grown":                  {ranges(file), ranges(file + "x"), nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, script(cut(9000, tt.first), tt.then))
			got, err := get(t, poolFor(t, s), "https://up.test/index.yaml", anonymous)
			if tt.ranges == nil {
				fails(t, "temporary", "changed upstream")(got, err)
				return
			}
			wants(t, file)(got, err)
			equal(t, s.headers("Range"), tt.ranges...)
		})
	}
}

func archive() string {
	var b strings.Builder
	w := tar.NewWriter(&b)
	_ = w.WriteHeader(&tar.Header{Name: "app/Chart.yaml", Size: 9000})
	_, _ = io.WriteString(w, noise(9000))
	w.Close()
	return gzipped(b.String())
}

func TestContentArrivesAsPublishedWhateverItsEncoding(t *testing.T) {
	tgz := archive()
	for name, tt := range map[string]struct{ path, sent, want string }{
		"a compressed index":             {"index.yaml", gzipped("entries: {}"), "entries: {}"},
		"an index that is only labelled": {"index.yaml", "entries: {}", "entries: {}"},
		"a labelled archive":             {"a.tgz", tgz, tgz},
		"one with no suffix":             {"download?id=1", tgz, tgz},
		"one that holds no tar":          {"a.tgz", gzipped("x"), gzipped("x")},
		"one that is compressed twice":   {"a.tgz", gzipped(tgz), tgz},
	} {
		t.Run(name, func(t *testing.T) {
			s := serve(t, ok(tt.sent, "Content-Encoding", "gzip"))
			wants(t, tt.want)(get(t, poolFor(t, s), "https://up.test/"+tt.path, anonymous))
			equal(t, s.headers("Accept-Encoding"), "gzip")
		})
	}
	empty := gzipped(strings.Repeat("\x00", 1024))
	for name, tt := range map[string]struct{ sent, want string }{
		"a labelled layer":    {tgz, tgz},
		"an empty layer":      {empty, empty},
		"a compressed config": {gzipped("{}"), "{}"},
	} {
		t.Run(name, func(t *testing.T) {
			wants(t, tt.want)(readBlob(t, repositoryOn(t, serve(t, ok(tt.sent, "Content-Encoding", "gzip"))), tt.want))
		})
	}
}

func TestADamagedCompressedIndexFails(t *testing.T) {
	sent := []byte(gzipped("entries: {}"))
	sent[len(sent)-6]++
	s := serve(t, ok(string(sent), "Content-Encoding", "gzip"))
	fails(t, "temporary", "damaged")(get(t, poolFor(t, s), "https://up.test/index.yaml", anonymous))
}
