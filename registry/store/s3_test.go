//go:build cluster

package store_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

func TestOnS3(t *testing.T) {
	const openUploads = 1 // the test of the limit on uploads leaves one
	storetest.OnS3(t, openUploads, map[string]func(*testing.T){
		"the contract, A to E":                    storetest.Contract("TestDeletingATag", "-test.run=^Test[A-E]"),
		"the contract, the rest":                  storetest.Contract("TestNoReadIsStale", "-test.skip=^Test[A-E]|OnS3|^Fuzz"),
		"an outage is never an absence":           anOutageIsNeverAnAbsence,
		"a broken read is no damage, and goes on": aBrokenReadIsNoDamage,
		"a replica follows every kind of write":   aReplicaFollows,
		"damage is shared with the replicas":      damageIsShared,
		"a pull may be spread over the replicas":  stepsOfAPullMayComeToDifferentReplicas,
		"the audit log works":                     theAuditLogWorksOnS3,
		"keys are followed and never shown":       keysAreFollowed,
		"a rehearsal only reads the bucket":       aRehearsalOnlyReads,
		"leftovers give way on a small disk":      leftoversGiveWayOnASmallDisk,
	})
}

// openBehind opens place through a door of its own.
func openBehind(t *testing.T, place config.Config) (*storetest.Store, *harness.S3Door) {
	door := harness.NewS3Door(t)
	place.Storage.S3.RegionEndpoint = door.URL
	return storetest.OpenConfig(t, place), door
}

func anOutageIsNeverAnAbsence(t *testing.T) {
	s, door := openBehind(t, storetest.NewPlace(t))
	ctx, web := t.Context(), storetest.Chart("web", "1.0.0")
	s.Put("web", "1.0.0", web, store.Synced)
	calls := map[string]func() error{
		"Resolve":      func() error { _, err := s.Tags.Resolve(ctx, "web", "1.0.0"); return err },
		"Manifest":     func() error { _, err := s.Manifests.Get(ctx, "web", web.Digest()); return err },
		"Record":       func() error { _, err := s.Manifests.Record(ctx, "web", web.Digest()); return err },
		"ReadBlob":     func() error { _, err := s.Blobs.Read(ctx, "web", web.Config.Digest(), 1<<20); return err },
		"Size":         func() error { _, err := s.Blobs.Size(ctx, store.AnyRepo, web.Digest()); return err },
		"Contents":     func() error { _, err := s.Contents(ctx, "web"); return err },
		"Repositories": func() error { _, err := s.Catalog.Repositories(ctx); return err },
		"Check":        func() error { _, err := maintain.Check(ctx, s.Store, nil); return err },
		"Repair":       func() error { _, err := maintain.Repair(ctx, s.Store, storetest.NoSource{}, nil); return err },
		"Collect": func() error {
			_, err := maintain.Collect(ctx, s.Store, maintain.Policy{Before: time.Now()})
			return err
		},
	}
	refuse := func(w http.ResponseWriter, status int, code string) bool {
		http.Error(w, "<Error><Code>"+code+"</Code></Error>", status)
		return true
	}
	for outage, fault := range map[string]func(http.ResponseWriter, *http.Request) bool{
		"no connection": func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) },
		"no bucket":     func(w http.ResponseWriter, _ *http.Request) bool { return refuse(w, 404, "NoSuchBucket") },
		"a proxy's 404": func(w http.ResponseWriter, r *http.Request) bool { http.NotFound(w, r); return true },
	} {
		door.Intercept(fault)
		for name, call := range calls {
			s.ForgetAll()
			if !errors.Is(call(), store.ErrUnavailable) {
				t.Errorf("%s, with %s: %v", name, outage, call())
			}
		}
	}
	// Whichever request of a repair or a collection is the one that fails, nothing is lost.
	for _, name := range []string{"Repair", "Collect"} {
		for nth, reached := int64(1), true; reached; nth++ {
			var seen atomic.Int64
			door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				return !strings.HasSuffix(r.URL.Path, "/atoll/writer.json") && seen.Add(1) == nth && refuse(w, 403, "AccessDenied")
			})
			if err := calls[name](); err != nil && !errors.Is(err, store.ErrUnavailable) {
				t.Errorf("%s, with request %d refused: %v", name, nth, err)
			}
			reached = seen.Load() >= nth
		}
	}
	door.Open()
	for name, call := range calls {
		if err := call(); err != nil {
			t.Errorf("%s, afterwards: %v", name, err)
		}
	}
	s.ExpectSound()
	if len(s.ContentsOf("web").Charts) != 1 || len(s.FilesUnder("/atoll/damaged")) > 0 {
		t.Error("the chart is gone, or was set aside")
	}
}

func aBrokenReadIsNoDamage(t *testing.T) {
	s, door := openBehind(t, storetest.NewPlace(t))
	ctx, content := t.Context(), noise(100_000)
	d := digest.FromBytes(content)
	must(t, s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: -1}, bytes.NewReader(content)), s.Blobs.Link(ctx, "app", store.AnyRepo, d))
	door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, storetest.BlobPath(d)) || r.Header.Get("Range") != "bytes=0-" {
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:50_000])
		return true
	})
	if checked, err := maintain.Repair(ctx, s.Store, storetest.NoSource{}, nil); !errors.Is(err, store.ErrUnavailable) {
		t.Errorf("the repair gives %+v, %v", checked, err)
	}
	blob, err := s.Blobs.Open(ctx, "app", d)
	must(t, err)
	defer blob.Close()
	if got, err := io.ReadAll(blob); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes came (%v)", len(got), err)
	}
}

func aReplicaFollows(t *testing.T) {
	ctx, place := t.Context(), storetest.NewPlace(t)
	writer, _ := openBehind(t, place)
	replica, door := openBehind(t, storetest.AsReplica(t, place))
	web, app := storetest.Chart("web", "1.0.0"), storetest.Image("app")
	view := func(s *storetest.Store) string {
		repos, err := s.Catalog.Repositories(ctx)
		must(t, err, s.Fresh(ctx))
		record, _ := s.Manifests.Record(ctx, "web", web.Digest())
		_, manifestErr := s.Manifests.Get(ctx, "app", app.Digest())
		_, blobErr := s.Blobs.Check(ctx, "app", app.Config.Descriptor())
		return fmt.Sprint(repos, s.ContentsOf("app").Tags, s.ContentsOf("web").Versions(), record.Origin, record.VendoredFallback(), manifestErr, blobErr)
	}
	for i, write := range []func(){
		func() { writer.Put("app", "1", app, store.Pushed) },
		func() { writer.Put("web", "1.0.0", web, store.PulledThrough) },
		func() { writer.Put("web", "1.0.0", web, store.Synced) },
		func() {
			writer.AddToRecord("web", web.Digest(), store.ChartRecord{Repository: "https://charts.example", VendoredIn: "parent"})
		},
		func() { writer.Put("app", "1", storetest.Image("moved"), store.Pushed) },
		func() { must(t, writer.Untag(ctx, "app", "1")) },
		func() { must(t, writer.DeleteManifest(ctx, "app", app.Digest())) },
		func() {
			_, err := maintain.Collect(ctx, writer.Store, maintain.Policy{Before: time.Now(), MaxSize: 1, Needs: maintain.Needs{Source: graph.Stored(writer.Store)}})
			must(t, err)
		},
	} {
		before := view(replica)
		write()
		if view(writer) == before {
			t.Fatalf("write %d changes nothing", i)
		}
		harness.Eventually(t, fmt.Sprint("write ", i), func() bool { return view(replica) == view(writer) })
	}
	if err := replica.PutBlob(ctx, app.Config.Descriptor(), bytes.NewReader(app.Config.Bytes())); !errors.Is(err, store.ErrReadOnly) || door.Writes.Load() > 0 {
		t.Errorf("a write gives %v, and %d reached S3", err, door.Writes.Load())
	}
}

func keysAreFollowed(t *testing.T) {
	place, file := storetest.NewPlace(t), filepath.Join(t.TempDir(), "secret")
	place.Storage.S3.SecretKey = config.Secret{File: file}
	must(t, os.WriteFile(file, []byte("\uFEFF"+harness.S3Secret+"\r\n"), 0o600))
	s, door := openBehind(t, storetest.AsReplica(t, place))

	must(t, os.WriteFile(file, []byte("rotated-secret"), 0o600))
	var err error
	harness.Eventually(t, "the new key", func() bool {
		_, err = s.Blobs.Size(t.Context(), store.AnyRepo, digest.FromString(""))
		return !errors.Is(err, store.ErrNotFound)
	})
	harness.Contains(t, err.Error(), "it refused the keys")
	door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "<Error><Code>Odd</Code><Message>rotated-secret in "+r.Header.Get("Authorization")+"</Message></Error>", http.StatusBadRequest)
		return true
	})
	_, err = s.Tags.Resolve(t.Context(), "app", "1")
	harness.Contains(t, fmt.Sprint(err), "Odd: *** in")
	harness.Lacks(t, fmt.Sprint(err), "rotated-secret", harness.S3Writer)
}

func damageIsShared(t *testing.T) {
	place := storetest.NewPlace(t)
	writer := storetest.OpenConfig(t, place)
	ctx, web := t.Context(), storetest.Chart("web", "1.0.0")
	writer.Put("web", "1.0.0", web, store.Synced)
	replica := storetest.OpenConfig(t, storetest.AsReplica(t, place))
	archive := web.Layers[0]
	expect := func(want error) {
		t.Helper()
		storetest.Must(t, replica.Bucket.CatchUp(writer.Bucket.TakeReport))
		for _, s := range []*storetest.Store{writer, replica} {
			if _, err := s.Blobs.Size(ctx, "web", archive.Digest()); !errors.Is(err, want) {
				t.Errorf("got %v, want %v", err, want)
			}
		}
	}
	writer.Spoil(storetest.BlobPath(archive.Digest()), "rotten")
	expect(nil)
	if _, err := replica.Blobs.OpenVerified(ctx, "web", archive.Digest()); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("the replica opens it with %v", err)
	}
	expect(store.ErrDamaged)
	storetest.Must(t, writer.PutBytes(ctx, archive.Digest(), archive.Bytes()))
	expect(nil)
}

func stepsOfAPullMayComeToDifferentReplicas(t *testing.T) {
	place := storetest.NewPlace(t)
	writer := storetest.OpenConfig(t, place)
	writer.Put("app", "tag", imageIndex, store.PulledThrough)
	first := storetest.OpenConfig(t, storetest.AsReplica(t, place))
	second := storetest.OpenConfig(t, storetest.AsReplica(t, place))
	ask(first, "HEAD tag")
	ask(second, "GET index")
	ask(writer, "GET platform")
	if second.Bucket.CatchUp(func(json.RawMessage) (json.RawMessage, error) { return nil, io.EOF }) == nil {
		t.Error("a report that failed is no error")
	}
	storetest.Must(t, second.Bucket.CatchUp(writer.Bucket.TakeReport))
	if got := pulledNames(t, writer); got != "index" {
		t.Errorf("before the HEAD is reported, got %q", got)
	}
	storetest.Must(t, first.Bucket.CatchUp(writer.Bucket.TakeReport))
	if got := pulledNames(t, writer); got != "tag" {
		t.Errorf("got %q, want only the tag", got)
	}
}

func aRehearsalOnlyReads(t *testing.T) {
	place := storetest.NewPlace(t)
	old := storetest.OpenConfig(t, place).Put("app", "0", storetest.Image("old"), store.Pushed)
	door := harness.NewS3Door(t)
	door.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet && r.Method != http.MethodHead {
			t.Errorf("the bucket got %s %s", r.Method, r.URL.Path)
		}
		return false
	})
	place.Storage.S3.RegionEndpoint = door.URL
	place.Data = filepath.Join(t.TempDir(), "data")
	r, err := store.OpenRehearsal(t.Context(), &place)
	must(t, err)
	rehearseMove(t, r, storetest.Image("next"))
	got, err := r.Store.Tags.Resolve(t.Context(), "app", "0")
	must(t, err, r.Unavailable(), r.Close())
	expectEqual(t, "the stored tag", got, old)
	if _, err := os.Stat(place.Data); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the data folder gives %v", err)
	}
}
