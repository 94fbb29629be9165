//go:build cluster

package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/harness"
)

const insideWorld = "ATOLL_TEST_WORLD"

// TestOnS3 starts itself again in namespaces of its own, with SeaweedFS and no other network.
func TestOnS3(t *testing.T) {
	if os.Getenv(insideWorld) == "" {
		t.Setenv(insideWorld, "1")
		runTests(t, "--- PASS: TestOnS3 ", "unshare", "--net", "--pid", "--fork", "--mount-proc", "--kill-child",
			"sh", "-c", `ip link set lo up && "$@"`, "sh", os.Args[0], "-test.run=^TestOnS3$")
		return
	}
	client, file := harness.StartS3(t), filepath.Join(t.TempDir(), "atoll.yaml")
	must(t, os.WriteFile(file, fmt.Appendf(nil, `storage: {s3: {bucket: %s, regionendpoint: %q, forcepathstyle: true, accesskey: %s, secretkey: %s,
  chunksize: 5MiB, multipartcopythresholdsize: 5MiB, multipartcopychunksize: 5MiB}}`, harness.S3Bucket, harness.S3Endpoint, harness.S3Writer, harness.S3Secret), 0o600))
	t.Setenv(contractConfig, file)

	contract := func(want string, args ...string) func(*testing.T) {
		return func(t *testing.T) { runTests(t, "--- PASS: "+want, os.Args[0], args...) }
	}
	var running sync.WaitGroup // they mostly wait, and t.Parallel cannot follow t.Setenv
	for name, test := range map[string]func(*testing.T){
		"the contract, A to E":                    contract("TestEvictionGoes", "-test.run=^Test[A-E]"),
		"the contract, the rest":                  contract("TestNoReadIsStale", "-test.skip=^Test[A-E]|OnS3|^Fuzz"),
		"an outage is never an absence":           anOutageIsNeverAnAbsence,
		"a broken read is no damage, and goes on": aBrokenReadIsNoDamage,
		"a replica follows every kind of write":   aReplicaFollows,
		"keys are followed and never shown":       keysAreFollowed,
	} {
		running.Go(func() { t.Run(name, test) })
	}
	running.Wait()
	t.Run("no unfinished parts stay", func(t *testing.T) {
		unfinished, err := client.ListMultipartUploads(&s3.ListMultipartUploadsInput{Bucket: new(harness.S3Bucket)})
		must(t, err)
		if len(unfinished.Uploads) != 1 { // the test of the limit on uploads leaves one open
			t.Error(unfinished.Uploads)
		}
	})
}

func runTests(t *testing.T, want, program string, args ...string) {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), program, append(args, "-test.timeout=5m", "-test.v")...).CombinedOutput()
	if t.Logf("%s", output); err != nil || !bytes.Contains(output, []byte(want)) {
		t.Fatalf("%v, and %q must be in the output", err, want)
	}
}

// openBehind opens place through a door of its own.
func openBehind(t *testing.T, join role, place config.S3) (*Store, *harness.S3Door) {
	door := harness.NewS3Door(t)
	place.RegionEndpoint = door.URL
	return openWith(t, func(ctx context.Context, dir string) (*Store, error) { return openBucket(ctx, dir, place, join) }), door
}

func anOutageIsNeverAnAbsence(t *testing.T) {
	s, door := openBehind(t, (*Store).lead, newPlace(t))
	ctx, web := t.Context(), chartOf("web", "1.0.0")
	put(t, s, "web", "1.0.0", web, Synced)
	calls := map[string]func() error{
		"Resolve":      func() error { _, err := s.Resolve(ctx, "web", "1.0.0"); return err },
		"Manifest":     func() error { _, err := s.Manifest(ctx, "web", web.Digest()); return err },
		"Record":       func() error { _, err := s.Record(ctx, "web", web.Digest()); return err },
		"ReadBlob":     func() error { _, err := s.ReadBlob(ctx, "web", web.Config.Digest(), 1<<20); return err },
		"HasBlob":      func() error { _, err := s.HasBlob(ctx, web.Digest()); return err },
		"Contents":     func() error { _, err := s.Contents(ctx, "web"); return err },
		"Repositories": func() error { _, err := s.Repositories(ctx); return err },
		"Check":        func() error { _, err := s.Check(ctx, nil); return err },
		"Repair":       func() error { _, err := s.Repair(ctx, noSource{}, nil); return err },
		"Collect":      func() error { _, err := s.Collect(ctx, Policy{Before: time.Now()}, false); return err },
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
			if s.forgetAll(); !errors.Is(call(), ErrUnavailable) {
				t.Errorf("%s, with %s: %v", name, outage, call())
			}
		}
	}
	// Whichever request of a repair or a collection is the one that fails, nothing is lost.
	for _, name := range []string{"Repair", "Collect"} {
		for nth, reached := int64(1), true; reached; nth++ {
			var seen atomic.Int64
			door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
				return !strings.HasSuffix(r.URL.Path, beatPath) && seen.Add(1) == nth && refuse(w, 403, "AccessDenied")
			})
			if err := calls[name](); err != nil && !errors.Is(err, ErrUnavailable) {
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
	if expectSound(t, s); len(contentsOf(t, s, "web").Charts) != 1 || len(filesUnder(t, s, damagedPath)) > 0 {
		t.Error("the chart is gone, or was set aside")
	}
}

func aBrokenReadIsNoDamage(t *testing.T) {
	s, door := openBehind(t, (*Store).lead, newPlace(t))
	ctx, content := t.Context(), noise(100_000)
	d := digest.FromBytes(content)
	must(t, s.PutBlob(ctx, ocispec.Descriptor{Digest: d, Size: -1}, bytes.NewReader(content)), s.LinkBlob(ctx, "app", d))
	door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodGet || !strings.HasSuffix(r.URL.Path, blobPath(d)) || r.Header.Get("Range") != "bytes=0-" {
			return false
		}
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		_, _ = w.Write(content[:50_000])
		return true
	})
	if checked, err := s.Repair(ctx, noSource{}, nil); !errors.Is(err, ErrUnavailable) {
		t.Errorf("the repair gives %+v, %v", checked, err)
	}
	blob, err := s.OpenBlob(ctx, "app", d)
	must(t, err)
	defer blob.Close()
	if got, err := io.ReadAll(blob); err != nil || !bytes.Equal(got, content) {
		t.Errorf("%d bytes came (%v)", len(got), err)
	}
}

func aReplicaFollows(t *testing.T) {
	ctx, place := t.Context(), newPlace(t)
	writer, _ := openBehind(t, (*Store).lead, place)
	replica, door := openBehind(t, (*Store).follow, place)
	web, app := chartOf("web", "1.0.0"), image("app")
	view := func(s *Store) string {
		repos, err := s.Repositories(ctx)
		must(t, err, s.Fresh(ctx))
		record, _ := s.Record(ctx, "web", web.Digest())
		_, manifestErr := s.Manifest(ctx, "app", app.Digest())
		_, blobErr := s.blobInfo(ctx, "app", app.Config.Digest())
		return fmt.Sprint(repos, contentsOf(t, s, "app").Tags, contentsOf(t, s, "web").Versions(), record.Origin, record.StandIn(), manifestErr, blobErr)
	}
	for i, write := range []func(){
		func() { put(t, writer, "app", "1", app, Pushed) },
		func() { put(t, writer, "web", "1.0.0", web, Demanded) },
		func() { put(t, writer, "web", "1.0.0", web, Synced) },
		func() {
			must(t, writer.UpdateChartRecord(ctx, "web", web.Digest(), func(r *ChartRecord) { r.StandInFrom = "parent" }))
		},
		func() { put(t, writer, "app", "1", image("moved"), Pushed) },
		func() { must(t, writer.Untag(ctx, "app", "1")) },
		func() { must(t, writer.DeleteManifest(ctx, "app", app.Digest())) },
		func() { _, err := writer.Collect(ctx, Policy{Before: time.Now(), MaxSize: 1}, false); must(t, err) },
	} {
		before := view(replica)
		if write(); view(writer) == before {
			t.Fatalf("write %d changes nothing", i)
		}
		harness.Eventually(t, fmt.Sprint("write ", i), func() bool { return view(replica) == view(writer) })
	}
	if err := replica.PutBlob(ctx, app.Config.Descriptor(), bytes.NewReader(app.Config.Bytes())); !errors.Is(err, ErrReadOnly) || door.Writes.Load() > 0 {
		t.Errorf("a write gives %v, and %d reached S3", err, door.Writes.Load())
	}
}

func keysAreFollowed(t *testing.T) {
	place, file := newPlace(t), filepath.Join(t.TempDir(), "secret")
	place.SecretKey = config.Secret{File: file}
	must(t, os.WriteFile(file, []byte("\uFEFF"+harness.S3Secret+"\r\n"), 0o600))
	s, door := openBehind(t, (*Store).follow, place)

	must(t, os.WriteFile(file, []byte("rotated-secret"), 0o600))
	var err error
	harness.Eventually(t, "the new key", func() bool { _, err = s.HasBlob(t.Context(), digest.FromString("")); return err != nil })
	harness.Contains(t, err.Error(), "it refused the keys")
	door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Error(w, "<Error><Code>Odd</Code><Message>rotated-secret in "+r.Header.Get("Authorization")+"</Message></Error>", http.StatusBadRequest)
		return true
	})
	_, err = s.Resolve(t.Context(), "app", "1")
	harness.Contains(t, fmt.Sprint(err), "Odd: *** in")
	harness.Lacks(t, fmt.Sprint(err), "rotated-secret", harness.S3Writer)
}
