package store_test

import (
	"context"
	"errors"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

var errCut = errors.New("cut")

// download is content that a test writes to a Partial piece by piece.
type download []byte

func newDownload(seed byte, size int) download {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	return content
}

func (d download) digest() digest.Digest { return digest.FromBytes(d) }

func (d download) open(s *storetest.Store) *store.Partial {
	return s.Partial("scope", d.digest(), config.NoReserve())
}

// put writes each start and end of pieces, and then ends the download with end.
func (d download) put(t *testing.T, p *store.Partial, end error, pieces ...[2]int) error {
	t.Helper()
	defer p.Close()
	_, err := p.Begin(int64(len(d)), true)
	storetest.Must(t, err)
	return p.Put(t.Context(), d.digest(), func(context.Context) error {
		for _, piece := range pieces {
			if _, err := p.WriteAt(d[piece[0]:piece[1]], int64(piece[0])); err != nil {
				return err
			}
		}
		return end
	})
}

func (d download) leave(t *testing.T, s *storetest.Store, pieces ...[2]int) (file string) {
	t.Helper()
	if err := d.put(t, d.open(s), errCut, pieces...); !errors.Is(err, errCut) {
		t.Fatalf("a cut download gives %v", err)
	}
	return partialFiles(s, d.digest().Encoded()+"*")[0]
}

func partialFiles(s *storetest.Store, pattern string) []string {
	files, _ := filepath.Glob(filepath.Join(s.Disk.TempDir(), "../partial/*"+pattern))
	return files
}

func keptBytes(p *store.Partial) int64 {
	defer p.Close()
	kept, _ := p.Kept()
	return kept
}

func TestPiecesInAnyOrderBecomeTheBlob(t *testing.T) {
	s := storetest.Open(t)
	for seed, size := range []int{1, 1000, 100_000, 5 << 20} {
		d := newDownload(byte(seed), size)
		random := rand.New(rand.NewPCG(uint64(seed), 0))
		var pieces [][2]int
		for start, end := 0, 0; start < size; start = end {
			end = min(size, start+1+random.IntN(size/10+1))
			pieces = append(pieces, [2]int{max(0, start-random.IntN(3)), end})
		}
		random.Shuffle(len(pieces), func(i, j int) { pieces[i], pieces[j] = pieces[j], pieces[i] })
		storetest.Must(t, d.put(t, d.open(s), nil, pieces...), s.Blobs.Verify(t.Context(), store.AnyRepo, d.digest()))
	}
	if left := partialFiles(s, ""); len(left) > 0 {
		t.Errorf("%v is left", left)
	}
}

func TestACutDownloadGoesOnInTheSameScopeAndItsFileIsTheBlob(t *testing.T) {
	s := storetest.Open(t)
	d := newDownload(0, 100)
	before, err := os.Stat(d.leave(t, s, [2]int{0, 10}, [2]int{50, 60}))
	storetest.Must(t, err)
	if kept := keptBytes(s.Partial("another", d.digest(), config.NoReserve())); kept != 0 {
		t.Errorf("another scope gets %d bytes", kept)
	}
	p := d.open(s)
	if missing := maps.Collect(p.Missing()); !maps.Equal(missing, map[int64]int64{10: 50, 60: math.MaxInt64}) {
		t.Errorf("%v is missing", missing)
	}
	if kept := keptBytes(d.open(s)); kept != 0 {
		t.Errorf("a second download at the same time gets %d bytes", kept)
	}
	storetest.Must(t, d.put(t, p, nil, [2]int{60, 100}, [2]int{10, 50}))
	blob, err := s.Blobs.Open(t.Context(), store.AnyRepo, d.digest())
	storetest.Must(t, err)
	defer blob.Close()
	if file, ok := blob.(*os.File); ok != !storetest.InBucket() {
		t.Errorf("the blob is a %T", blob)
	} else if after, _ := file.Stat(); ok && !os.SameFile(before, after) {
		t.Error("the blob is a copy")
	}
}

func TestWrongKeptBytesAreNeitherStoredNorKept(t *testing.T) {
	for name, rest := range map[string][2]int{"hashed": {10, 100}, "sent again": {0, 100}} {
		s := storetest.Open(t)
		d := newDownload(0, 100)
		storetest.Must(t, os.WriteFile(d.leave(t, s, [2]int{0, 10}), make([]byte, 10), 0o600))
		if err := d.put(t, d.open(s), nil, rest); !errors.Is(err, store.ErrMismatch) {
			t.Errorf("%s: got %v", name, err)
		}
		if _, err := s.Blobs.Size(t.Context(), store.AnyRepo, d.digest()); !store.Lost(err) || len(partialFiles(s, "")) > 0 {
			t.Errorf("%s: the blob gives %v, and %v is left", name, err, partialFiles(s, ""))
		}
	}
}

func TestADamagedLeftoverIsDropped(t *testing.T) {
	s := storetest.Open(t)
	d := newDownload(0, 100)
	for name, damage := range map[string]func(file string) error{
		"cut short":   func(file string) error { return os.Truncate(file, 5) },
		"too long":    func(file string) error { return os.Truncate(file, 101) },
		"lost":        os.Remove,
		"no notes":    func(file string) error { return os.Remove(file + ".json") },
		"empty notes": func(file string) error { return os.Truncate(file+".json", 0) },
		"later version": func(file string) error {
			return os.WriteFile(file+".json", []byte(`{"version":2,"size":100,"arrived":[{"end":9}]}`), 0o600)
		},
	} {
		storetest.Must(t, damage(d.leave(t, s, [2]int{0, 10})))
		if kept := keptBytes(d.open(s)); kept != 0 {
			t.Errorf("%s: %d bytes are kept", name, kept)
		}
	}
	storetest.Must(t, d.put(t, d.open(s), nil, [2]int{0, 100}))
}

func TestLeftoversGoByAgeAndForTheReserveUnlessInUse(t *testing.T) {
	s := storetest.Open(t)
	idle, used := newDownload(0, 100), newDownload(1, 100)
	idle.leave(t, s, [2]int{0, 10})
	used.leave(t, s, [2]int{0, 10})
	defer used.open(s).Close()
	later := time.Now().Add(time.Minute)
	young, _ := s.Disk.SweepPartials(time.Now().Add(-time.Minute), false)
	planned, _ := s.Disk.SweepPartials(later, true)
	swept, size := s.Disk.SweepPartials(later, false)
	if young != 0 || planned != 1 || swept != 1 || size == 0 || len(partialFiles(s, "")) != 2 {
		t.Errorf("it took %d young ones, planned %d and took %d of %d bytes, which left %v", young, planned, swept, size, partialFiles(s, ""))
	}

	idle.leave(t, s, [2]int{0, 10})
	if _, err := s.Disk.Claim(config.NoReserve(), math.MaxInt64); !errors.Is(err, store.ErrReserve) || keptBytes(idle.open(s)) == 0 {
		t.Errorf("a claim that could never fit gives %v, or has cost a leftover", err)
	}
}

func TestADownloadThatMayUseTheReserveGetsTheRoomOfLeftoversEvenIfThatIsNotAllItNeeds(t *testing.T) {
	s := storetest.Open(t)
	idle := newDownload(0, 100)
	idle.leave(t, s, [2]int{0, 10})
	large := newDownload(1, 100).open(s)
	defer large.Close()
	_, err := large.Begin(math.MaxInt64, true)
	storetest.Must(t, err)
	if kept := keptBytes(idle.open(s)); kept != 0 {
		t.Errorf("a leftover of %d bytes stays", kept)
	}
}
