//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const ownPlatform = "PLATFORMS=linux/" + runtime.GOARCH

var (
	staticAtoll  = filepath.Join(Root(), "bin", "linux", "atoll")
	imageArchive = filepath.Join(Root(), "bin", "test", "atoll-image.tar")
	distDir      = filepath.Join(Root(), "bin", "test", "dist")
)

var makeRelease = sync.OnceValue(func() error {
	if err := os.MkdirAll(distDir, 0o755); err != nil {
		return err
	}
	output, err := exec.Command("make", "-C", Root(), "-j4", "image", "dist", ownPlatform, "ARCHIVE=bin/test/atoll-image.tar", "DIST=bin/test/dist").CombinedOutput()
	if err != nil {
		return fmt.Errorf("make image dist: %w\n%s", err, output)
	}
	return nil
})

// needRelease builds staticAtoll, imageArchive and distDir, once for all tests. Call it before inWorld.
func needRelease(t *testing.T) {
	t.Helper()
	if os.Getenv(insideWorld) == "" {
		if err := makeRelease(); err != nil {
			t.Fatal(err)
		}
	}
}

// distFile returns the one file of the release that matches a pattern.
func distFile(t *testing.T, pattern string) string {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(distDir, pattern))
	if len(files) != 1 {
		t.Fatalf("%s matches %v (%v)", pattern, files, err)
	}
	return files[0]
}

func sourceVersion(t *testing.T) string {
	t.Helper()
	return strings.TrimSpace(NewClient(t, "make").Run("--no-print-directory", "-C", Root(), "version"))
}

// newDeveloper returns a shell with Go's caches, no proxy, and a git repository ./origin.git of the checkout as
// it is now, committed or not. It has no tag: Go's build cache takes a module's version always to mean the same files.
func newDeveloper(t *testing.T) *Client {
	t.Helper()
	caches, err := exec.Command("go", "env", "GOCACHE", "GOMODCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	builds, modules, _ := strings.Cut(strings.TrimSpace(string(caches)), "\n")
	overlay(t, modules) // go install adds Atoll to it
	sh := NewClient(t, "sh")
	sh.Env = []string{"GOCACHE=" + builds, "GOMODCACHE=" + modules, "GOPROXY=file://" + modules + "/cache/download", "GOSUMDB=off"}
	sh.Write(".gitconfig", []byte("[user]\nname = test\nemail = test@example.test\n"))
	sh.Run("-ec", `git init --quiet --bare --initial-branch main origin.git
		export GIT_DIR="$PWD/origin.git" GIT_WORK_TREE="$1" GIT_AUTHOR_DATE=2026-01-01T00:00Z GIT_COMMITTER_DATE=2026-01-01T00:00Z
		git add --all && git commit --quiet --message release`, "sh", Root())
	return sh
}

func TestEveryPartOfAReleaseHasTheSourcesVersion(t *testing.T) {
	needRelease(t)
	t.Parallel()
	version, sh := sourceVersion(t), NewClient(t, "sh")
	stem, chart := "atoll_"+version+"_linux_"+runtime.GOARCH, distFile(t, "*.tgz")
	want := fmt.Sprintf("atoll-%s.tgz: OK\n%[2]s.deb: OK\n%[2]s.image.tar: OK\n%[2]s.tar.gz: OK\n", version, stem)
	if got := sh.Run("-c", `cd "$1" && sha256sum --check SHA256SUMS`, "sh", distDir); got != want {
		t.Errorf("the checksums give\n%s\nwant\n%s", got, want)
	}
	Contains(t, NewClient(t, "dpkg-deb").Run("--field", distFile(t, "*.deb")), "Version: "+version+"\n", "Architecture: "+runtime.GOARCH+"\n")
	Contains(t, NewClient(t, "skopeo").Run("inspect", "--config", "docker-archive:"+distFile(t, "*.image.tar")+":atoll:"+version),
		`"org.opencontainers.image.version": "`+version+`"`)
	EachHelm(t, func(t *testing.T, helm *Client) {
		Contains(t, helm.Run("show", "chart", filepath.Join(Root(), "deploy", "chart")), "\nversion: "+version+"\n")
		Contains(t, helm.Run("show", "chart", chart), "\nappVersion: "+version+"\n", "\nversion: "+version+"\n")
		Contains(t, helm.Run("template", chart, "--kube-version", "1.34.0"), `image: "atoll:`+version+`"`)
	})
	NewClient(t, "make").Exit(2, []string{"-C", Root(), "dist", "VERSION=v1", "DIST=" + t.TempDir()}, "write it like 1.2.3")
}

func TestAReleaseFromAnotherCloneHasTheSameBytes(t *testing.T) {
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		sh := newDeveloper(t)
		sh.Run("-ec", `umask 077; git clone --quiet origin.git 'other path'; cd 'other path'; TZ=Asia/Tokyo make -j4 dist "$1"`, "sh", ownPlatform)
		if first, second := sh.Run("-c", `cat "$1"/SHA256SUMS`, "sh", distDir), string(sh.Read("other path/dist/SHA256SUMS")); first != second {
			t.Errorf("the checkout gives\n%s\nand its clone gives\n%s", first, second)
		}
		if changes := sh.Run("-c", "git -C 'other path' status --porcelain"); changes != "" {
			t.Errorf("make dist left changes:\n%s", changes)
		}
	})
}
