//go:build cluster

package cluster

import (
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/aws/aws-sdk-go/service/s3"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// TestOnS3 runs its cases side by side on one SeaweedFS. Each gets a folder of the bucket.
func TestOnS3(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		client := StartS3(t)
		useEmptyDisk(t)
		var running sync.WaitGroup // t.Parallel cannot follow t.Setenv
		defer running.Wait()
		for name, test := range map[string]func(t *testing.T, root string){
			"one instance serves from a bucket":                     servesFromABucket,
			"a data folder moves to a bucket":                       movesToABucket(client),
			"a store in format 1 opens in a bucket":                 migratesInABucket(client),
			"the bucket of each release opens whole":                releasesBucketsOpen(client),
			"the binary writes a bucket":                            writesABucket(client),
			"replicas lose nothing when each is killed under pulls": killedInTurn,
			"replicas show every write":                             writesShow,
			"replicas pull through the leader":                      pullThroughAtReplicas,
			"replicas serve files":                                  filesAtReplicas(client),
			"replicas share a CA and tokens":                        oneIdentity,
			"replicas run commands on the leader":                   commandsAtReplicas,
			"replicas outlast a wrong or hung leader":               wrongLeaders,
			"replicas serve only what is signed":                    signaturesAtReplicas,
			"large layers come in ranges":                           rangesToABucket,
			"replicas show the pages":                               pagesAtReplicas,
		} {
			running.Go(func() { t.Run(name, func(t *testing.T) { test(t, strings.ReplaceAll(name, " ", "-")) }) })
		}
	})
}

func servesFromABucket(t *testing.T, root string) {
	a := onBucket(t, root, S3Writer, "offline: true")
	a.Start()
	image := a.push("app", "1", upstream.Image{Seed: "app", LayerSize: 100_000}.Build())
	layer, content := "/v2/app/blobs/"+image.Layers[0].Digest().String(), string(image.Layers[0].Bytes())
	for ranges, want := range map[string]string{"0-9": content[:10], "50000-": content[50000:], "-7": content[len(content)-7:], "900-909,10-19": content[10:20]} {
		if !strings.Contains(a.Expect(http.StatusPartialContent, layer, "Range: bytes="+ranges).Body, want) {
			t.Errorf("the bytes %s are wrong", ranges)
		}
	}
	a.Expect(http.StatusRequestedRangeNotSatisfiable, layer, "Range: bytes=900000-")

	second := onBucket(t, root, S3Writer)
	for _, command := range []string{"serve", "gc"} {
		second.Exit(1, Args(command), "another Atoll is writing to the bucket", "set leader")
	}

	a.door.Shut()
	for _, path := range []string{layer, "/v2/app/manifests/2", "/v2/other/manifests/1", "/v2/registry.example/app/manifests/1"} {
		Contains(t, a.Expect(http.StatusServiceUnavailable, path).Body, "the S3 storage is unavailable")
	}
	a.answer(http.StatusServiceUnavailable, http.MethodPost, "/v2/app/blobs/uploads/", "")
	for _, command := range []string{"gc", "check --repair"} {
		a.Exit(1, Args(command), "the S3 storage is unavailable")
	}
	a.door.Open()
	a.mustPull("app", "1", image)

	a.Reload(a.storage, "  redirect: true", "transparent: [registry.example]", "upstreams: {registry.example: {allowPush: true}}")
	a.push("registry.example/app", "1", image)
	if layer := image.Layers[0].Digest().String(); a.Expect(http.StatusOK, "/v2/app/blobs/"+layer, "Host: registry.example").Header.Get("Docker-Content-Digest") != layer {
		t.Error("a client of the proxy was sent to the bucket")
	}
	a.door.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.Contains(r.URL.Path, image.Layers[0].Digest().Encoded()+"/data") && r.Method == http.MethodGet && !r.URL.Query().Has("X-Amz-Signature") {
			t.Error("the layer went through Atoll")
		}
		return false
	})
	a.mustPull("app", "1", image)
	NewClient(t, "crane").Run("validate", "--insecure", "--remote", a.Host+"/app:1")

	a.Stop()
	a.door.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		unread := strings.HasSuffix(r.URL.Path, "/wanted.json")
		if unread {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		return unread
	})
	a.Exit(1, Args("serve"), "the S3 storage is unavailable") // or it would overwrite them
	for mistake, why := range map[[2]string]string{
		{"bucket: atoll", "bucket: absent"}:         "there is no such bucket",
		{"secretkeyEnv: S3_SECRET", "secretkey: x"}: "it refused the keys",
		{"S3_SECRET", "UNSET"}:                      "the variable UNSET is empty or not set",
		{S3Writer, S3Reader}:                        "access is denied",
	} {
		second.Configure(strings.Replace(second.storage, mistake[0], mistake[1], 1))
		Lacks(t, second.Exit(1, Args("serve"), why).Output(), S3Secret)
	}
}

func movesToABucket(client *s3.S3) func(*testing.T, string) {
	return func(t *testing.T, root string) {
		up := upstream.Start(t)
		image := addWebChart(up)
		a := onBucket(t, root, S3Writer)
		a.Configure(standingIn(up), wantsWebChart)
		a.Synced()
		ca, index := a.Get("/ca.crt"), a.Get("/index.yaml")
		a.Stop()

		copyToBucket(t, client, a.Atoll, root)
		up.Stop()
		a.configure(wantsWebChart, "offline: true")
		a.Start()
		Contains(t, a.Daemon.Log(), "the content in the data folder is not served")
		a.Stop()
		if err := os.RemoveAll(a.Data() + "/docker"); err != nil {
			t.Fatal(err)
		}
		for _, command := range []string{"check", "verify", "gc", "export all.tar"} {
			a.Run(Args(command)...)
		}
		a.Start()
		if a.mustPull("registry.example/web", "1", image); a.Get("/ca.crt") != ca || a.Get("/index.yaml") != index {
			t.Error("the CA or the index has changed")
		}

		// The bundle goes into another bucket's folder, with no daemon.
		far := onBucket(t, root+"-far", S3Writer, wantsWebChart, "offline: true")
		Contains(t, far.Run("import", "--dry-run", a.Dir+"/all.tar"), "2 charts (2 new)", "verify would pass")
		Contains(t, far.Run("import", a.Dir+"/all.tar"), "2 charts (2 new)")
		far.Run("verify")
		Contains(t, far.Run("status"), "charts.example/stable/web", "s3://atoll/"+root+"-far")
	}
}

// copyToBucket does what the manual has an S3 client do.
func copyToBucket(t *testing.T, client *s3.S3, a *Atoll, root string) {
	t.Helper()
	for _, folder := range []string{"docker", "atoll"} {
		err := fs.WalkDir(os.DirFS(a.Data()), folder, func(file string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() {
				_, err = client.PutObject(&s3.PutObjectInput{Bucket: new(S3Bucket), Key: new(root + "/" + file), Body: bytes.NewReader(a.Read("atoll-data/" + file))})
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func migratesInABucket(client *s3.S3) func(*testing.T, string) {
	return func(t *testing.T, root string) {
		release := filepath.Join(Root(), "e2e/release/testdata/releases/0.1.0")
		onDisk := New(t, "offline: true")
		onDisk.Write("atoll-data/.keep", nil)
		NewClient(t, "tar").Run("-xzf", filepath.Join(release, "data.tar.gz"), "-C", onDisk.Data())
		copyToBucket(t, client, onDisk, root)

		a := onBucket(t, root, S3Writer, "offline: true")
		a.Run("check")
		for _, command := range []string{"inventory", "verify"} {
			if got, want := a.Run(command), onDisk.Run(command); got != want {
				t.Errorf("atoll %s prints\n%s\nand on the disk\n%s", command, got, want)
			}
		}
		Contains(t, a.Run("inventory"), "chart charts.example/stable/shop:1.1.0 ", "image vendor.example/imported:1 ")
		a.Exit(0, Args("remove charts/imported:1.0.0 --recursive"), "removed charts/imported:1.0.0")
	}
}
