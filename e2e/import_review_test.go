package e2e

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// leavesAlone runs a command that must change nothing in its folder, and returns its stdout.
func leavesAlone(t *testing.T, a *Atoll, code int, args []string, want ...string) string {
	t.Helper()
	before := Snapshot(t, a.Dir)
	result := a.Exit(code, args, want...)
	if after := Snapshot(t, a.Dir); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
		t.Errorf("%v has deleted files, or changed %v", args, after)
	}
	return result.Stdout
}

// signedExport writes NAME.tar with a new key, and returns that key's public half.
func signedExport(a *Atoll, name string, flags ...string) (der []byte) {
	public, key, _ := ed25519.GenerateKey(nil)
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	file := a.Write(name+".key", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	a.Run(append([]string{"export", name + ".tar", "--sign", file}, flags...)...)
	der, _ = x509.MarshalPKIXPublicKey(public)
	return der
}

func TestADryRunOfAnImportTellsAllAndWritesNothing(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	first := up.Push("app", "1", upstream.Image{Seed: "app"}.Build())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Images: []string{"registry.example/app:1"}}.Archive())
	near := New(t, `charts: [{repo: "https://charts.example/stable", name: web}]`, standIns(up))
	near.Run("sync")
	key := signedExport(near, "whole")
	far := New(t, "offline: true")
	review := func(file string, want ...string) {
		t.Helper()
		leavesAlone(t, far, 0, []string{"import", "--dry-run", filepath.Join(near.Dir, file)}, want...)
	}

	review("whole.tar", "signed by a key that is not trusted", "stable/web:1.0.0", first.Digest().String(), "1 chart (1 new)", "verify would pass")
	far.Run("import", filepath.Join(near.Dir, "whole.tar"))
	second := up.Push("app", "1", upstream.Image{Seed: "app", Layers: 2}.Build())
	near.Run("sync")
	near.Run("export", "delta.tar", "--part-size", "8kB", "--for", near.Write("inventory", []byte(far.Run("inventory"))))
	review("delta.tar.001", "not signed", "0 B of ", fmt.Sprintf("from %s to %s", first.Digest(), second.Digest()))
	leavesAlone(t, New(t), 1, []string{"import", "--dry-run", filepath.Join(near.Dir, "delta.tar.001")},
		"withheld", "import the earlier bundle", "verify would fail")
	far.Run("import", filepath.Join(near.Dir, "delta.tar.001"))

	far.Write("export.pub", pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: key}))
	far.Configure("offline: true", "trustedKeys: [export.pub]")
	far.Start()
	Eventually(t, "the daemon's own write at its start", func() bool {
		_, err := os.Stat(filepath.Join(far.Data(), "atoll", "state", "targets.json"))
		return err == nil
	})
	review("whole.tar", fmt.Sprintf("export.pub (%s)", digest.FromBytes(key)), fmt.Sprintf("at %s, not %s", second.Digest(), first.Digest()), "--force")
	expectImported(t, far, "registry.example/app", "1", second)
	signedExport(near, "stranger")
	far.Write("lax.yaml", []byte("offline: true"))
	refused := leavesAlone(t, far, 1, []string{"import", "--dry-run", "--config", "lax.yaml", filepath.Join(near.Dir, "stranger.tar")}, "not trusted", "none of trustedKeys")
	Lacks(t, refused, "registry.example/app")
}

func TestADryRunOfAnImportAgreesWithItOnWhatItDoesNotKeep(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true")
	const large = 4<<20 + 1
	filler := string(upstream.Image{LayerSize: large}.Build().Layers[0].Bytes())
	image := upstream.Image{Seed: "app", LayerSize: large}.Build()
	chart := upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"filler": filler}}.Archive()
	a.Write("saved.tar", packFiles(packedDockerSave("app:1", image)...))
	a.Write("chart.tar.zst", packZstd(packImage("", upstream.ChartArtifact(chart, nil))))
	a.Write("web.tgz", chart)
	for _, args := range []string{"saved.tar", "chart.tar.zst --name team/web:1.0.0", "web.tgz"} {
		foretold := Decode[map[string]any](t, leavesAlone(t, a, 0, Args("import --json --dry-run "+args)))
		got := Decode[map[string]any](t, a.Run(Args("import --json "+args)...))
		delete(got, "started")
		delete(got, "finished")
		for field, value := range got {
			if !reflect.DeepEqual(foretold[field], value) {
				t.Errorf("%s: the dry run has %s %v, and the import %v", args, field, foretold[field], value)
			}
		}
		if err := os.RemoveAll(a.Data()); err != nil {
			t.Fatal(err)
		}
	}
	a.Write("damaged.tar", withFlippedByte(packImage("app:1", image), large/2))
	leavesAlone(t, a, 1, Args("import --dry-run damaged.tar"), "does not match that digest")
}
