//go:build cluster

package cluster

import (
	"path/filepath"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestContainerdPullsWhatDockerCtrAndSkopeoSaved(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		up := upstream.Start(t)
		index := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 2}.Index("linux/amd64", "linux/s390x"))
		source, a := up.Host()+"/app:1", New(t, "offline: true").Start()
		file := func(name string) string { return filepath.Join(a.Dir, name) }

		docker := startDocker(t)
		docker.Run("import", docker.Write("root.tgz", upstream.Tarball(map[string]string{"hello": "world"})), "saved:1")
		docker.Run("save", "--output", file("docker.tar"), "saved:1")

		outside := startContainerd(t)
		outside.ctr.Run("images", "pull", "--snapshotter", "native", "--plain-http", "--platform", "linux/amd64", source)
		outside.ctr.Run("images", "tag", source, "docker.io/library/exported:1")
		outside.ctr.Run("images", "export", "--platform", "linux/amd64", file("ctr.tar"), "docker.io/library/exported:1")

		skopeo := NewClient(t, "skopeo")
		for _, to := range []string{"docker-archive:" + file("old.tar") + ":old:1", "oci-archive:" + file("oci.tar") + ":docker.io/library/oci:1", "oci:" + file("folder") + ":1"} {
			skopeo.Run("--insecure-policy", "--override-arch", "amd64", "copy", "--src-tls-verify=false", "docker://"+source, to)
		}
		up.Stop()

		for _, args := range []string{"docker.tar", "ctr.tar", "old.tar", "oci.tar", "folder --name registry.example/folder"} {
			t.Log(a.Exit(0, Args("import "+args), "1 image (1 new)").Output())
		}
		a.Exit(0, Args("verify --strict"), "5 images are complete")
		node := startContainerd(t)
		node.mirror("docker.io", a)
		node.mirror("registry.example", a)
		for _, name := range Args("docker.io/library/saved docker.io/library/exported docker.io/library/old docker.io/library/oci registry.example/folder") {
			if result := node.pull("--platform", "linux/amd64", name+":1"); result.Code != 0 {
				t.Errorf("%s: %s", name, result.Output())
			}
		}
		node.ctr.Exit(0, Args("images list"), index.Digest().String())
		docker.Run("pull", a.Host+"/docker.io/library/old:1")
		docker.Run("pull", "--platform", "linux/amd64", a.Host+"/docker.io/library/exported:1")
	})
}
