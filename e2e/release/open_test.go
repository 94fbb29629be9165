package release

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

const releases = "testdata/releases"

func TestEveryReleasesFilesOpenWhole(t *testing.T) {
	t.Parallel()
	folders, err := os.ReadDir(releases)
	must(t, err)
	for _, folder := range folders {
		t.Run(folder.Name(), func(t *testing.T) { expectOpened(t, filepath.Join(releases, folder.Name())) })
	}
}

func expectOpened(t *testing.T, dir string) {
	t.Run("data folder", func(t *testing.T) { openDataFolder(t, dir) })
	t.Run("bundle and delta", func(t *testing.T) { openBundles(t, dir) })
	t.Run("signed parts", func(t *testing.T) { openSignedParts(t, dir) })
	t.Run("inventories", func(t *testing.T) { openInventories(t, dir) })
	t.Run("lock", func(t *testing.T) { openLock(t, dir) })
	if filepath.Base(dir) == "0.1.0" { // which wrote none of the rest
		return
	}
	t.Run("recording", func(t *testing.T) {
		Contains(t, withFiles(t, dir).Run("scan", "--strict", "seen.yaml"),
			"registry.example/open/app:1", "https://charts.example/open/demanded 1.0.0", "https://charts.example/downloads/demanded.bin")
	})
	t.Run("state and CAs", func(t *testing.T) { openState(t, dir) })
	t.Run("data folder of imports", func(t *testing.T) { openInside(t, dir) })
	t.Run("data folder in trouble", func(t *testing.T) { openTroubled(t, dir) })
}

// withFiles returns an Atoll with a release's config and other files, and no data.
func withFiles(t *testing.T, dir string) *Atoll {
	t.Helper()
	a := New(t)
	a.Env = []string{"ATOLL_LISTEN=" + a.Host}
	must(t, os.Remove(filepath.Join(a.Dir, "atoll.yaml")), os.CopyFS(a.Dir, os.DirFS(dir)))
	return a
}

// withData is withFiles with the release's data folder, offline.
func withData(t *testing.T, dir string) *Atoll {
	t.Helper()
	a := withFiles(t, dir)
	unpack(t, a.Read("data.tar.gz"), a.Data())
	a.Write("atoll.yaml", []byte(withoutPushTo(string(a.Read("atoll.yaml")))+"offline: true\n"))
	return a
}

func farConfig(more ...string) []string {
	return append(more, "offline: true", fmt.Sprintf(`addresses: ["http://%s", "https://%s"]`, address, otherAddress))
}

func openDataFolder(t *testing.T, dir string) {
	a := withData(t, dir)
	a.Write("pushing.yaml", append(withFiles(t, dir).Read("atoll.yaml"), "offline: true\n"...))
	expectSaved(t, a, "status.json", a.Run("status", "--json", "--config", "pushing.yaml"))
	Contains(t, a.Run("inventory"), entries(a.Read("data.inventory"))...)
	a.Run("check")
	a.Run("verify")
	a.Run("gc")
	expectServed(t, a.Start(), "data.served")
	expectRebuilt(t, a)

	// With no aliases in the config, only the chart's record says what @extras stood for.
	a.Reload("offline: true", `addresses: ["http://new.example"]`)
	helm := NewClient(t, "helm4")
	Contains(t, helm.Run("show", "chart", a.URL("/charts.example/stable/shop-1.0.0.tgz")), "oci://new.example/charts.example/extras")
}

func openState(t *testing.T, dir string) {
	a := withFiles(t, dir) // not offline, with which record would leave out what was pulled through
	unpack(t, a.Read("data.tar.gz"), a.Data())
	for _, command := range Args("verify audit record") {
		expectSaved(t, a, command+".json", a.Run(command, "--json"))
	}
	if err := Decode[AuditLog](t, a.Run("audit", "--json")).Explains(a.Data()); err != nil {
		t.Error(err)
	}

	// Clients keep the certificates that the release gave them.
	a = withData(t, dir)
	writeCAKeys(t, a)
	a.Start()
	for url, ca := range map[string]string{"https://" + otherAddress + "/charts.example/v1/tool": "ca.crt", "https://charts.example/v1/tool": "transparent-ca.crt"} {
		client := ClientVia(a.Host, a.Read(ca))
		if response, err := Send(client, http.MethodGet, url, ""); err != nil || response.Body != "tool 1.1.0" {
			t.Errorf("with the release's %s, %s gives %+v, %v", ca, url, response, err)
		}
	}
}

func openInside(t *testing.T, dir string) {
	a := withFiles(t, dir)
	a.Configure(farConfig()...)
	unpack(t, a.Read("inside.tar.gz"), a.Data())
	expectSaved(t, a, "inside.verify.json", a.Run("verify", "--json"))
	a.Run("check")
	a.Run("gc")
	expectServed(t, a.Start(), "delta.served")
}

func openTroubled(t *testing.T, dir string) {
	a := withFiles(t, dir)
	a.Write("atoll.yaml", a.Read("troubled.yaml"))
	unpack(t, a.Read("troubled.tar.gz"), a.Data())
	expectSaved(t, a, "troubled.status.json", a.Run("status", "--json"))
	expectSaved(t, a, "troubled.verify.json", a.Exit(1, Args("verify --json")).Stdout)
}

func openBundles(t *testing.T, dir string) {
	a := withFiles(t, dir)
	a.Configure(farConfig()...)
	a.Start().Run("import", "bundle.tar")
	expectServed(t, a, "bundle.served")
	a.Run("import", "delta.tar")
	expectServed(t, a, "delta.served")
	expectRebuilt(t, a)
	a.Run("verify")
	a.Run("check")
}

func openSignedParts(t *testing.T, dir string) {
	a := withFiles(t, dir)
	a.Configure(farConfig("trustedKeys: [export.pub]")...)
	a.Exit(1, Args("import bundle.tar"), "trustedKeys")
	a.Run("import", "signed.tar.001")
	Contains(t, a.Run("inventory"), entries(a.Read("base.inventory"))...)
	a.Run("verify")
}

func openInventories(t *testing.T, dir string) {
	a := withData(t, dir)
	type exported struct{ Contents []any }
	if sent := Decode[exported](t, a.Run(Args("export none.tar --for data.inventory --json")...)).Contents; len(sent) > 0 {
		t.Errorf("a receiver that has everything is sent %v", sent)
	}

	a.Run(Args("export today.tar --for base.inventory")...)
	far := withFiles(t, dir)
	far.Configure(farConfig()...)
	far.Run("import", "bundle.tar")
	far.Run("import", filepath.Join(a.Dir, "today.tar"))
	far.Run("verify", "shop", "--version", "1.1.0")

	misses := regexp.MustCompile(`(?m)^wanted .+`).FindAllString(string(a.Read("data.inventory")), -1)
	a.Write("atoll.yaml", bytes.Replace(a.Read("atoll.yaml"), []byte("offline: true"), nil, 1))
	Contains(t, a.Run(Args("export wanted.tar --for data.inventory --wanted --dry-run")...), misses...)
}

// The release's data folder serves as the upstream, since only it has the pinned bytes.
func openLock(t *testing.T, dir string) {
	source := withData(t, dir).Start()
	a := withFiles(t, dir)
	config := withoutPushTo(string(a.Read("atoll.yaml")))
	config = regexp.MustCompile(`(?m)^  - \{git: .*\n`).ReplaceAllString(config, "") // Atoll serves no Git
	a.Write("atoll.yaml", []byte(strings.ReplaceAll(config, `url: "http://`, `url: "`+source.URL("/original/"))))
	lock := string(a.Read("atoll.lock"))
	stored := a.Run(Args("sync --lock atoll.lock --json")...)
	for _, pin := range regexp.MustCompile(`(?:digest|sha256): (\S+)`).FindAllStringSubmatch(lock, -1) {
		Contains(t, stored, pin[1])
	}
	a.Write("atoll.yaml", append(a.Read("atoll.yaml"), "lock: atoll.lock\n"...))
	a.Run("verify")
}

// entries returns an inventory's lines, less its heading.
func entries(inventory []byte) []string {
	return regexp.MustCompile(`(?m)^(wanted|chart|image|file|blob) .+`).FindAllString(string(inventory), -1)
}

// expectSaved checks a command's JSON against the part of it that the release printed.
func expectSaved(t *testing.T, a *Atoll, file, output string) {
	t.Helper()
	expectWithin(t, file, Decode[any](t, string(a.Read(file))), Decode[any](t, output))
}

// expectWithin checks that the JSON value now has all that was had. Objects may have gained fields.
func expectWithin(t *testing.T, path string, was, now any) {
	t.Helper()
	switch was := was.(type) {
	case map[string]any:
		now, _ := now.(map[string]any)
		for name, value := range was {
			expectWithin(t, path+"."+name, value, now[name])
		}
	case []any:
		now, _ := now.([]any)
		if len(now) != len(was) {
			t.Errorf("%s is now %v, and was %v", path, now, was)
			return
		}
		for i := range was {
			expectWithin(t, fmt.Sprintf("%s[%d]", path, i), was[i], now[i])
		}
	default:
		if now != was {
			t.Errorf("%s is now %v, and was %v", path, now, was)
		}
	}
}

func TestFilesInANewerFormatAreRefusedAndNothingIsStored(t *testing.T) {
	t.Parallel()
	a := withFiles(t, filepath.Join(releases, "0.1.0"))
	for command, version := range map[string]string{
		"import bundle.tar":                   `"format":1`,
		"export new.tar --for base.inventory": "atoll-inventory 1",
		"sync --lock atoll.lock":              "format: 1",
	} {
		file := command[strings.LastIndex(command, " ")+1:]
		a.Write(file, bytes.Replace(a.Read(file), []byte(version), []byte(strings.Replace(version, "1", "9", 1)), 1))
		result := a.Try(Args(command)...)
		if Contains(t, result.Stderr, "has format", "upgrade Atoll"); result.Code == 0 {
			t.Errorf("atoll %s succeeded", command)
		}
	}
	if stored := entries([]byte(a.Run("inventory"))); len(stored) > 0 {
		t.Errorf("the store has %v", stored)
	}
}
