package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// awaitInbox waits for the inbox to have just these entries, each written as "NAME STATE".
func awaitInbox(t *testing.T, a *Atoll, want ...string) {
	t.Helper()
	type status struct {
		Inbox []struct{ Name, State string }
	}
	Eventually(t, "the inbox to have "+strings.Join(want, ", "), func() bool {
		var got []string
		for _, file := range Decode[status](t, a.Get("/api/v1/status")).Inbox {
			got = append(got, file.Name+" "+file.State)
		}
		return slices.Equal(got, want)
	})
}

func TestInboxImportsFilesOnceTheyAreComplete(t *testing.T) {
	t.Parallel()
	split, parts := exportedParts(t, "split")
	slow, mended := upstream.Image{Seed: "slow"}.Build(), upstream.Image{Seed: "mended"}.Build()
	chart := upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()
	a := New(t, "offline: true\ninbox: in").Start()
	awaitInbox(t, a, filepath.Join(a.Dir, "in")+" failed")

	files := map[string][]byte{
		"b.tar.001": parts[0], "b.tar.002": parts[1], "b.tar.003": parts[2], "b.tar.sha256": []byte("sums"),
		"slow.tar.zst": packZstd(packImage("slow:1", slow)), "bad.tar": packImage("mended:1", mended), "web.tgz": chart,
		".web.tgz.Xa12bc": chart, "web.tgz.filepart": chart,
	}
	put := func(names ...string) {
		for _, name := range names {
			a.Write("in/"+name, files[name])
		}
	}
	put("b.tar.003", "b.tar.sha256", ".web.tgz.Xa12bc", "web.tgz.filepart")
	a.Write("in/slow.tar.zst", files["slow.tar.zst"][:1000])
	a.Write("in/web.tgz", chart[:len(chart)-4])
	bad := a.Write("in/bad.tar", withFlippedByte(files["bad.tar"], 520))
	awaitInbox(t, a, "b.tar.001 waiting", "bad.tar failed", "slow.tar.zst waiting", "web.tgz waiting")
	t.Log(a.Exit(0, Args("status"), "b.tar.001 is missing", "does not match that digest", "Images: none", "Charts: none").Output())

	// The good copy has the bad one's size and time, as after cp -p.
	before, _ := os.Stat(bad)
	put("b.tar.001", "slow.tar.zst", "web.tgz", "bad.tar")
	if err := os.Chtimes(bad, before.ModTime(), before.ModTime()); err != nil {
		t.Fatal(err)
	}
	Eventually(t, "the second part to be missed", func() bool { return strings.Contains(a.Get("/api/v1/status"), "b.tar.002 is missing") })
	put("b.tar.002")
	imported := []string{"b.tar.001 imported", "bad.tar imported", "slow.tar.zst imported", "web.tgz imported"}
	awaitInbox(t, a, imported...)
	expectImported(t, a, "registry.example/app", "1", split)
	expectImported(t, a, "docker.io/library/slow", "1", slow)
	expectImported(t, a, "docker.io/library/mended", "1", mended)
	a.Get("/charts/web-1.0.0.tgz")

	a.Stop()
	files["web.tgz"] = upstream.Chart{Name: "web", Version: "2.0.0"}.Archive()
	put("web.tgz")
	a.Start()
	Eventually(t, "the changed file's import", func() bool { return strings.Contains(a.Daemon.Log(), "file=web.tgz") })
	a.Get("/charts/web-2.0.0.tgz")
	Lacks(t, a.Daemon.Log(), "file=b.tar", "file=bad.tar", "file=slow")
	for name, content := range files {
		if !slices.Equal(a.Read("in/"+name), content) {
			t.Errorf("%s has changed", name)
		}
	}
	if left, _ := os.ReadDir(filepath.Join(a.Dir, "in")); len(left) != len(files) {
		t.Errorf("the inbox has %v", left)
	}
}

func TestInboxTriesADeltaAgainOnceItsBaseHasCome(t *testing.T) {
	t.Parallel()
	near, far := New(t), New(t, "offline: true\ninbox: in")
	near.Run("import", near.Write("one.tar", packImage("app:1", upstream.Image{Seed: "app"}.Build())))
	near.Run("export", "base.tar")
	near.Run("inventory", "-o", "inventory")
	near.Run("import", near.Write("two.tar", packImage("app:2", upstream.Image{Seed: "app", Layers: 2}.Build())))
	near.Run(Args("export delta.tar --for inventory")...)

	far.Write("in/delta.tar", near.Read("delta.tar"))
	awaitInbox(t, far.Start(), "delta.tar failed")
	far.Write("in/base.tar", near.Read("base.tar"))
	awaitInbox(t, far, "base.tar imported", "delta.tar imported")
	far.Exit(0, Args("verify"), "2 images are complete")
}
