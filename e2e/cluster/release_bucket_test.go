//go:build cluster

package cluster

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go/service/s3"
	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// testdata/buckets has an archive for each release. It holds the objects that the release's
// binary wrote to S3, less its private keys, and the file "served", with a path and the digest
// of its answer on each line. To add one, with the release's binary or by default today's:
//
//	ATOLL_E2E_RELEASE=VERSION ATOLL_E2E_BINARY=FILE go test -tags cluster ./e2e/cluster -run OnS3/writes_a_bucket
//
// These are variables, since a flag would not reach the test in its namespaces.
var buckets = filepath.Join(Root(), "e2e", "cluster", "testdata", "buckets")

// bucketConfig has only keys that every release knows.
const bucketConfig = `addresses: ["http://atoll.example:5000"]
charts: [{repo: "https://charts.example/stable", name: web}]
onDemand: ["registry.example/open/**"]
upstreams: {registry.example: {url: "http://registry.example"}, charts.example: {url: "http://charts.example"}}
gc: {grace: 0s}
`

func writesABucket(client *s3.S3) func(*testing.T, string) {
	return func(t *testing.T, root string) {
		up := upstream.Start(t)
		a := onBucket(t, root, S3Writer)
		a.Use(cmp.Or(os.Getenv("ATOLL_E2E_BINARY"), Program(t, "atoll")))
		a.Env = append(a.Env, "ATOLL_LISTEN="+a.Host, "HTTP_PROXY="+up.URL())
		a.Write("atoll.yaml", []byte(bucketConfig+a.storage))
		var served []byte
		for _, path := range fillBucket(a, up) {
			served = fmt.Appendf(served, "%s %s\n", path, digest.FromString(a.Get(path)))
		}
		a.Stop()

		objects := readBucket(t, client, root)
		maps.DeleteFunc(objects, func(name, _ string) bool { return strings.HasPrefix(name, "atoll/keys/") })
		const heartbeat = "atoll/writer.json"
		objects[heartbeat] = regexp.MustCompile(`"host":"[^"]*"`).ReplaceAllString(objects[heartbeat], `"host":"leader"`)
		objects["served"] = string(served)
		for _, content := range objects {
			Lacks(t, content, a.Dir, "PRIVATE KEY")
		}
		if version := os.Getenv("ATOLL_E2E_RELEASE"); version != "" && !t.Failed() {
			if err := os.WriteFile(filepath.Join(buckets, version+".tar.gz"), upstream.Tarball(objects), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// fillBucket starts an Atoll, gives it content in each way, and returns the paths of that content.
func fillBucket(a *instance, up *upstream.Server) []string {
	paths := Args(`/index.yaml /charts.example/stable/web-1.0.0.tgz /original/charts.example/stable/web-1.0.0.tgz
		/v2/charts.example/stable/web/manifests/1.0.0 /charts.example/stable/db-2.0.0.tgz /charts/imported-1.0.0.tgz`)
	add := func(repo, reference string, image upstream.Artifact) {
		paths = append(paths, "/v2/"+repo+"/manifests/"+reference)
		for _, blob := range image.Blobs() {
			paths = append(paths, "/v2/"+repo+"/blobs/"+blob.Digest().String())
		}
	}
	add("registry.example/web", "1", addWebChart(up))
	a.Synced()
	a.Run("import", a.Write("imported.tgz", upstream.Chart{Name: "imported", Version: "1.0.0"}.Archive()))

	pulled := up.Push("open/app", "1", seededImage("pulled through"))
	a.mustPull("registry.example/open/app", "1", pulled)
	add("registry.example/open/app", "1", pulled)

	untagged := a.push("team/app", "1", seededImage("untagged"))
	add("team/app", untagged.Digest().String(), untagged)
	add("team/app", "1", a.push("team/app", "1", seededImage("pushed")))
	paths = append(paths, "/v2/team/app/referrers/"+untagged.Digest().String())
	sbom := upstream.Referrer(untagged, "application/spdx+json", "{}")
	add("team/app", sbom.Digest().String(), a.push("team/app", sbom.Digest().String(), sbom))

	garbage := a.push("team/app", "2", seededImage("garbage"))
	a.answer(http.StatusAccepted, http.MethodDelete, "/v2/team/app/manifests/"+garbage.Digest().String(), "")
	return paths
}

// readBucket returns the objects under root, by the rest of their keys.
func readBucket(t *testing.T, client *s3.S3, root string) map[string]string {
	listed, err := client.ListObjectsV2(&s3.ListObjectsV2Input{Bucket: new(S3Bucket), Prefix: new(root + "/")})
	if err != nil || *listed.IsTruncated {
		t.Fatal(listed, err)
	}
	objects := map[string]string{}
	for _, entry := range listed.Contents {
		object, err := client.GetObject(&s3.GetObjectInput{Bucket: new(S3Bucket), Key: entry.Key})
		if err != nil {
			t.Fatal(err)
		}
		content, err := io.ReadAll(object.Body)
		if err := cmp.Or(err, object.Body.Close()); err != nil {
			t.Fatal(err)
		}
		objects[strings.TrimPrefix(*entry.Key, root+"/")] = string(content)
	}
	return objects
}

func releasesBucketsOpen(client *s3.S3) func(*testing.T, string) {
	return func(t *testing.T, root string) {
		archives, err := os.ReadDir(buckets)
		if len(archives) == 0 {
			t.Fatalf("there is no bucket: %v", err)
		}
		for _, archive := range archives {
			t.Run(archive.Name(), func(t *testing.T) { openBucket(t, client, archive.Name(), root+"-"+archive.Name()) })
		}
	}
}

func openBucket(t *testing.T, client *s3.S3, archive, root string) {
	unpacked := New(t)
	unpacked.Write("atoll-data/.keep", nil)
	NewClient(t, "tar").Run("-xzf", filepath.Join(buckets, archive), "-C", unpacked.Data())
	copyToBucket(t, client, unpacked, root)
	expectServed := func(i *instance) {
		t.Helper()
		for line := range bytes.Lines(unpacked.Read("atoll-data/served")) {
			path, want, _ := strings.Cut(strings.TrimSpace(string(line)), " ")
			if got := digest.FromString(i.Get(path)); got.String() != want {
				t.Errorf("%s is now %s, and was %s", path, got, want)
			}
		}
	}

	f := newFleet(t, root, bucketConfig, "offline: true")
	f.leader.Start()
	f.leader.Run("check")
	f.leader.Run("verify")
	expectServed(f.leader)
	garbage := seededImage("garbage").Layers[0].Digest().Encoded()
	garbageKey := "docker/registry/v2/blobs/sha256/" + garbage[:2] + "/" + garbage + "/data"
	unpacked.Read("atoll-data/" + garbageKey)
	Eventually(t, "the deleted image to be collected", func() bool {
		f.leader.Run("gc")
		_, err := client.HeadObject(&s3.HeadObjectInput{Bucket: new(S3Bucket), Key: new(root + "/" + garbageKey)})
		return err != nil
	})
	f.leader.Run("check")
	expectServed(f.leader)
	f.a.Start()
	expectServed(f.a)
}
