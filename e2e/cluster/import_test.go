//go:build cluster

package cluster

import (
	"path/filepath"
	"strings"
	"syscall"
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

		outside.ctr.Run("images", "tag", source, "docker.io/library/bare:1")
		outside.ctr.Run("images", "tag", source, index.Children[0].Config.Digest().String()) // as the kubelet's pulls are named too
		outside.ctr.Run("images", "export", "--platform", "linux/amd64", "--skip-manifest-json", file("bare.tar"),
			"docker.io/library/bare:1", index.Children[0].Config.Digest().String())

		skopeo := NewClient(t, "skopeo")
		for _, to := range []string{"docker-archive:" + file("old.tar") + ":old:1", "oci-archive:" + file("oci.tar") + ":docker.io/library/oci:1", "oci:" + file("folder") + ":1"} {
			skopeo.Run("--insecure-policy", "--override-arch", "amd64", "copy", "--src-tls-verify=false", "docker://"+source, to)
		}
		up.Stop()

		for _, args := range []string{"docker.tar", "ctr.tar", "bare.tar", "old.tar", "oci.tar", "folder --name registry.example/folder"} {
			t.Log(a.Exit(0, Args("import "+args), "1 image (1 new)").Output())
		}
		a.Exit(0, Args("verify --strict"), "6 images are complete")
		node := startContainerd(t)
		node.mirror("docker.io", a)
		node.mirror("registry.example", a)
		for _, name := range Args("docker.io/library/saved docker.io/library/exported docker.io/library/bare docker.io/library/old docker.io/library/oci registry.example/folder") {
			if result := node.pull("--platform", "linux/amd64", name+":1"); result.Code != 0 {
				t.Errorf("%s: %s", name, result.Output())
			}
		}
		node.ctr.Exit(0, Args("images list"), index.Digest().String())
		docker.Run("pull", a.Host+"/docker.io/library/old:1")
		docker.Run("pull", "--platform", "linux/amd64", a.Host+"/docker.io/library/exported:1")
	})
}

func TestImportServesWhatDockerLoadsInAnyPacking(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		docker, a := startDocker(t), New(t, "offline: true").Start()
		ids := map[string]string{}
		for _, name := range Args("tagged untagged") {
			ids[name] = strings.TrimSpace(docker.Run("import", docker.Write(name, upstream.Tarball(map[string]string{"name": name}))))
		}
		docker.Run("tag", ids["tagged"], "app:1")
		docker.Run("tag", ids["tagged"], "team/app:2")
		docker.Run("save", "--output", filepath.Join(a.Dir, "saved.tar"), "app:1", "team/app:2", ids["untagged"])
		NewClient(t, "sh").Run("-ec", `cd "$0"; gzip -k saved.tar; bzip2 -k saved.tar; xz -k saved.tar
			head -c 400 saved.tar.xz > cut.xz
			xz --lzma2=dict=192MiB,mf=hc3 < saved.tar > wide.xz
			mkdir layers; cd layers; tar -xf ../saved.tar
			for layer in */layer.tar; do xz $layer; mv $layer.xz $layer; done
			tar -cf ../layers.tar .`, a.Dir)

		a.Exit(1, Args("import cut.xz"), "ends early")
		a.Exit(1, Args("import wide.xz"), "past the limit of 128 MiB")
		a.Exit(0, Args("import layers.tar"), "2 images (2 new)", "is not imported: it gives an image no name")
		docker.Exit(0, []string{"load", "--input", filepath.Join(a.Dir, "layers.tar")}, "team/app:2")
		for _, file := range Args("saved.tar.gz saved.tar.bz2 saved.tar.xz") {
			if output := a.Exit(0, Args("import "+file+" --name localhost/untagged:1"), "3 images").Output(); strings.Contains(output, "warning") {
				t.Errorf("%s: %s", file, output)
			}
		}
		docker.Run("rmi", "--force", ids["tagged"], ids["untagged"])
		for name, id := range map[string]string{"docker.io/library/app:1": ids["tagged"], "docker.io/team/app:2": ids["tagged"], "untagged:1": ids["untagged"]} {
			docker.Run("pull", a.Host+"/"+name)
			docker.Exit(0, Args("inspect --format {{.Id}} "+a.Host+"/"+name), id)
		}
	})
}

func TestCosignVerifiesWhatCosignOrasAndSkopeoSaved(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		stock, a := StartRegistry(t, t.TempDir()), New(t, "offline: true").Start()
		cosign, oras, skopeo := NewClient(t, "cosign"), NewClient(t, "oras"), NewClient(t, "skopeo")
		file := func(name string) string { return filepath.Join(a.Dir, name) }
		cosign.Env = []string{"COSIGN_PASSWORD="}
		cosign.Run("generate-key-pair")
		cosign.Write("scan.json", []byte(`{"verdict": "clean"}`))
		tagged, bundled := pushRandomIndex(t, stock.Host+"/tagged"), pushRandomIndex(t, stock.Host+"/bundled")
		const signing = " --yes --key cosign.key --use-signing-config=false --tlog-upload=false "
		cosign.Run(Args("sign --new-bundle-format=false" + signing + tagged)...)
		cosign.Run(Args("attest --predicate scan.json --new-bundle-format=false" + signing + tagged)...)
		cosign.Run(Args("sign" + signing + bundled)...)

		cosign.Run("save", "--dir", file("cosign-tagged"), tagged)
		cosign.Run("save", "--dir", file("cosign-bundled"), bundled)
		oras.Run("cp", "--recursive", "--from-plain-http", bundled, "--to-oci-layout", file("oras")+":1")
		skopeo.Write("registries/all.yaml", []byte("default-docker: {use-sigstore-attachments: true}"))
		skopeo.Run(Args("--insecure-policy --registries.d registries copy --all --src-tls-verify=false docker://" + tagged + " dir:" + file("skopeo"))...)
		stock.Signal(syscall.SIGKILL)

		verifying := " --key cosign.pub --insecure-ignore-tlog " + a.Host + "/registry.example/"
		for folder, source := range map[string]string{"cosign-tagged": tagged, "cosign-bundled": bundled, "oras": bundled, "skopeo": tagged} {
			a.Exit(1, Args("import "+folder), "--name")
			if output := a.Exit(0, Args("import "+folder+" --name registry.example/"+folder+":1"), "1 image (1 new)").Output(); strings.Contains(output, "warning") {
				t.Errorf("%s: %s", folder, output)
			}
			_, signed, _ := strings.Cut(source, "@")
			cosign.Exit(0, Args("verify"+verifying+folder+":1"), signed)
		}
		cosign.Exit(0, Args("verify-attestation"+verifying+"cosign-tagged:1"), "payloadType")
		a.Run("verify", "--strict")
	})
}
