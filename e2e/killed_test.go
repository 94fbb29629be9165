package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// withManyImages returns an Atoll that has synced one chart with 40 images.
func withManyImages(t *testing.T, layerSize int) *Atoll {
	t.Helper()
	up := upstream.Start(t)
	var images []string
	for i := range 40 {
		up.Push(fmt.Sprint("team/i", i), "1", upstream.Image{Seed: fmt.Sprint(i), LayerSize: layerSize}.Build())
		images = append(images, fmt.Sprintf("registry.example/team/i%d:1", i))
	}
	up.AddChart("stable", appChart(images...).Archive())
	a := New(t, stableCharts("app"), standIns(up))
	a.Run("sync")
	return a
}

// killWhen runs a command, and kills it as soon as enough holds for the number of files that
// match pattern. It reports whether the command was still running then.
func killWhen(a *Atoll, command, pattern string, enough func(files int) bool) bool {
	process := a.Background(Args(command)...)
	for !process.Ended() {
		if files, _ := filepath.Glob(filepath.Join(a.Dir, pattern)); enough(len(files)) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return process.Signal(syscall.SIGKILL) != 0
}

const importedImages = "atoll-data/atoll/imports/*/team/*/_tags/*.json"

func TestAKilledImportOrRemoveIsFinishedByRunningItAgain(t *testing.T) {
	t.Parallel()
	outside := withManyImages(t, 100)
	outside.Run("export", "site.tar")
	load := "import " + filepath.Join(outside.Dir, "site.tar")
	const remove = "remove app:1.0.0 --recursive"

	var inside *Atoll
	halfImported := func() bool {
		inside = New(t, "offline: true")
		return killWhen(inside, load, importedImages, func(files int) bool { return files >= 5 }) && inside.Try("verify").Code == 1
	}
	Eventually(t, "a kill in the middle of an import", halfImported)
	inside.Exit(1, Args("verify"), "import of site.tar: it is unfinished")
	Contains(t, inside.Run("status"), "it is unfinished")
	inside.Exit(1, Args("export onward.tar"), "it is unfinished")
	inside.Run(Args(load)...)
	inside.Exit(0, Args("verify --strict"), "1 chart and 40 images are complete")

	Eventually(t, "a kill in the middle of a removal", func() bool {
		inside.Run(Args(load)...)
		return killWhen(inside, remove, importedImages, func(files int) bool { return files < 38 }) && storedNames(t, inside) != ""
	})
	inside.Run(Args(remove)...)
	expectStored(t, inside)

	Eventually(t, "a kill in the middle of an import", halfImported)
	inside.Exit(0, Args("import --abandon"), "site.tar")
	Lacks(t, inside.Try("verify").Output(), "unfinished")
}

func TestARepositoryIsGoneOnceItsLastLinkIs(t *testing.T) {
	t.Parallel()
	a := New(t)
	revision := "atoll-data/docker/registry/v2/repositories/team/app/_manifests/revisions/sha256/" + upstream.Image{}.Build().Digest().Encoded()
	if err := os.Remove(a.Write(revision+"/link", nil)); err != nil { // as a kill before the folder's removal leaves it
		t.Fatal(err)
	}
	expectStored(t, a)
}

func TestAKilledExportLeavesNothingThatTheNextOneDoesNotRemove(t *testing.T) {
	t.Parallel()
	a := withManyImages(t, 200_000)
	Eventually(t, "a kill in the middle of an export", func() bool {
		killWhen(a, "export site.tar --part-size 1MB", "*.partial", func(files int) bool { return files > 1 })
		left, _ := filepath.Glob(filepath.Join(a.Dir, "*.partial"))
		return len(left) > 0
	})
	expectNoFileLike(t, a, ".*site*")

	a.Run("export", "site.tar")
	expectNoFileLike(t, a, "*.partial")
	New(t, "offline: true").Exit(0, []string{"import", filepath.Join(a.Dir, "site.tar")}, "40 images")
}
