package e2e

import (
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestPlainFilesAreLockedAndCrossTheGapWithTheirImages(t *testing.T) {
	t.Parallel()
	const install = "https://charts.example/latest/install.yaml"
	up := upstream.Start(t)
	pushImages(up, "app:1", "app:2")
	up.SetFile("v1/Kubeadm", []byte("a program"))
	up.SetFile("latest/install.yaml", []byte(podOf("registry.example/app:1")))
	near, far := New(t), New(t, "offline: true")
	near.Write("files.list", []byte("https://charts.example/v1/Kubeadm?token=s3cret\r\n"+install+"\r\n"))
	near.Configure(standIns(up), "lock: atoll.lock", "files: [{list: files.list}]")
	near.Exit(0, Args("lock"), "pins 0 charts, 1 image and 2 files")
	near.Exit(0, Args("sync"), "stored file "+install, "2 files (2 new)")
	cross(t, near, far)
	Lacks(t, string(near.Read("atoll.lock"))+string(far.Read("site.tar")), "s3cret")

	changed := podOf("registry.example/app:2")
	up.SetFile("latest/install.yaml", []byte(changed))
	near.Exit(0, Args("sync"), "2 files (0 new)")
	near.Run("lock")
	Contains(t, string(near.Read("atoll.lock")), "format: 2", digest.FromString(changed).Encoded())
	near.Exit(0, Args("sync"), "2 files (1 new)")
	up.Stop()

	far.Run(Args("inventory -o site.txt")...)
	Contains(t, string(far.Read("site.txt")), "atoll-inventory 2", "\nfile "+install+" sha256:")
	carry(t, far, near, "site.txt")
	near.Exit(0, Args("export delta.tar --for site.txt"), "0 charts, 1 image and 1 file; the receiver has 1 more")
	Lacks(t, string(near.Read("delta.tar")), "a program")
	carry(t, near, far, "delta.tar")
	Lacks(t, far.Exit(0, Args("import delta.tar"), "moved "+install, "to "+digest.FromString(changed).String(), "1 file (1 new)").Output(), "file-")
	far.Exit(0, Args("verify"), "2 images and 2 files are complete")
	far.Exit(1, Args("remove registry.example/app:2"), install+" needs it")
	far.Exit(0, Args("remove registry.example/app:1"))
	near.Exit(0, Args("status"), "1 image, 2 files, 0 failures")

	far.Configure("offline: true", "files: [{url: "+install+", sha256: "+digest.FromString(changed).String()+"}, https://charts.example/more]")
	far.Exit(1, Args("verify"), "file https://charts.example/more", "2 files are complete; 1 failure")
}

func TestAManifestThatNoConfigListsFailsTheProofInsideWithoutItsImages(t *testing.T) {
	t.Parallel()
	const install = "charts.example/install.yaml"
	up := upstream.Start(t)
	pushImages(up, "app:1")
	up.SetFile("install.yaml", []byte(podOf("registry.example/app:1")+"\n---\n"+podOf("closed.example/app:1")))
	near, far := New(t, standIns(up), "onDemand: [charts.example, registry.example]"), New(t, "offline: true")
	near.Run("sync") // with no store, an export keeps nothing
	near.Write("site.txt", []byte("atoll-inventory 2\nwanted file "+install+"\n"))
	near.Exit(0, Args("export site.tar --for site.txt --wanted"), "verify will fail on the other side: image closed.example/app:1")
	carry(t, near, far, "site.tar")
	far.Run("import", "site.tar")
	far.Exit(1, Args("verify"), install+": image closed.example/app:1", "1 failure,")

	other := New(t, "offline: true")
	cross(t, near, other, "--all")
	other.Exit(1, Args("verify"), install+": image closed.example/app:1", "1 failure,")

	near.Configure(standIns(up), "files: [{url: https://"+install+", skipImages: closed.example/app}]")
	near.Run("sync")
	near.Write("site.txt", []byte(far.Run("inventory")))
	cross(t, near, far, "--for", "site.txt")
	far.Exit(0, Args("verify"), "1 image and 1 file are complete")

	type image struct {
		Tracing bool
		Paths   []struct {
			Steps []struct{ Kind, Name, Stored string }
		}
	}
	var app image
	far.Start()
	Eventually(t, "the paths", func() bool {
		app = askAPI[image](t, far, "images/registry.example/app")
		return !app.Tracing
	})
	expectPrinted(t, app.Paths, "[{[{file https://"+install+" }]}]")
}
