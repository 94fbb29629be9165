package config

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/atoll/atoll/config/naming"
)

// saveFiles writes name, content pairs to a folder, and returns the path of the first.
func saveFiles(t testing.TB, dir string, pairs ...string) string {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		path := filepath.Join(dir, pairs[i])
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(pairs[i+1]), 0o644)); err != nil {
			t.Fatal(err)
		}
	}
	return filepath.Join(dir, pairs[0])
}

func loadText(t *testing.T, text string, files ...string) *Config {
	t.Helper()
	cfg, err := Load(saveFiles(t, t.TempDir(), append([]string{"atoll.yaml", text}, files...)...))
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestTheDefaultsAreALocalRegistryAndCache(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	cfg, err := Load("")
	if err != nil {
		t.Fatal(err)
	}
	now := time.Now()
	got := fmt.Sprint(cfg.Listen, cfg.Addresses, cfg.Targets(), cfg.Schedule.Next(now).Sub(now), cfg.TagTTL, cfg.GC.Grace, cfg.GC.MaxSize, cfg.OnDemand.Allows("quay.io/a/b"))
	if want := "[127.0.0.1:5000] [http://localhost:5000] [oci://localhost:5000] 6h0m0s 5m0s 1h0m0s 0 true"; got != want || cfg.Data != filepath.Join(dir, "atoll-data") {
		t.Errorf("the defaults are %s in %s", got, cfg.Data)
	}
	if got := loadText(t, `listen: ["https://:443", :5000]`).Addresses; fmt.Sprint(got) != "[https://localhost]" {
		t.Errorf("the default address is %v", got)
	}
}

func TestAMistakeNamesItsLineAndTheFix(t *testing.T) {
	const chart = "charts:\n  - repo: https://x.io\n    name: a\n"
	for text, want := range map[string]string{
		"\nschedul: 6h":                     `:2: unknown key "schedul"; use one of addresses, aliases, audit,`,
		chart + "    version: 1.0.0":        `:4: unknown key "version"; use one of digest, extraImages, images, kubeVersion, latest, name, namespace, path, release, repo, rewrite, skip, skipImages, values, versions`,
		"tls: {nonsense: 1}":                `:1: unknown key "nonsense"; use one of certFile, keyFile`,
		"offline: true\n\noffline: false":   `:3: key "offline" is already set on line 1`,
		"offline: maybe":                    `:1: offline: "maybe" is neither true nor false`,
		"offline:":                          `:1: offline: it has no value`,
		"data: [a, b]":                      `:1: data: expected one value`,
		"data: ~/atoll":                     `write the whole path`,
		"just words":                        `:1: expected "key: value"`,
		"offline: true\n---\ndata: x":       `:3: a second YAML document`,
		chart + "    versions: >=1.16":      `:4: not valid YAML at column 16`,
		chart + "    versions: *":           `in single quotes`,
		chart + "    versions: latest":      `:4: versions: "latest" is neither a version nor a range`,
		chart + "    latest: 0":             `:4: latest: "0" is not a count`,
		chart + "    images: neded":         `unknown value "neded"; use one of needed, all, none`,
		chart + "    values: [absent.yaml]": `absent.yaml does not exist`,
		chart + "    kubeVersion: new":      `write it like "1.34"`,
		chart + "    skipImages: ['[a']":    `never closed`,
		"charts:\n\t- name: a":              `:2: not valid YAML at column 1`,
		"\noffline:\u00a0true":              `:2: this line has a no-break space`,
		"gc:\n\u00a0\u00a0grace: 1h":        `:2: this line has a no-break space`,
		"```yaml\noffline: true\n```":       `:1: not valid YAML`,
		"charts:\n  - name: a":              `:2: charts: an entry needs both repo and name`,
		"charts: [{repo: x.io, name: a}]":   `write it like https://`,
		"images: [a:1, 'Not An Image']":     `:1: images: "Not An Image" is not an image reference`,
		"images: [{repo: 'a:1'}]":           `it takes no tag or digest`,
		"images: [{repo: a, tags: '('}]":    `is not a regular expression`,
		"images: [{list: list, latest: 1}]": `list stands alone`,
		"images: [{list: bad.list}]":        `bad.list:2: "a b" is not an image reference`,
		"listen: 5000":                      `write it like "127.0.0.1:5000"`,
		"listen: ['http://:80', ':80']":     `listed twice`,
		"addresses: [atoll:5000]":           `like http://localhost:5000`,
		"addresses: ['https://a.io/path']":  `with no path`,
		"schedule: 6":                       `write it like 6h`,
		"schedule: 0s":                      `too short`,
		"schedule: TZ=UTC":                  `write it like 6h`,
		"schedule: 0 0 30 2 *":              `never comes`,
		"platforms: [amd64]":                `like linux/amd64`,
		"platforms: [linux/amd46]":          `"amd46"; use one of amd64, arm64`,
		"rewrite: helm":                     `use one of oci, classic, none`,
		"tagTTL: -1m":                       `like 90s`,
		"gc: {maxSize: 200}":                `with a unit`,
		"gc: {maxSize: '1,5GB'}":            `with a unit`,
		"tls: {certFile: list}":             `set both`,
		"upstreams: {'https://x.io': {}}":   `no scheme`,
		"upstreams: {x.io: {url: x.io}}":    `begins with http`,
		"upstreams: {X.io: {}, x.io: {}}":   `another spelling`,
		"upstreams: {a_1: {}, 'a:1': {}}":   `would share the name a_1`,

		"{charts: {repo: 'http://museum:80', name: a}, upstreams: {'museum:80': }}": `museum:80 under upstreams does not apply`,

		credentials("username: u"):            `set exactly one of`,
		credentials("password: p"):            `needs a username`,
		credentials("username: u, exec: a b"): `write it as a list`,
		credentials("docker: true, ttl: 1h"):  `ttl belongs to exec`,

		chart + "  - {repo: 'oci://x.io', name: a}":                                      `:4: charts: oci://x.io/a and https://x.io/a (line 2) would share the name x.io/a`,
		"charts: [{repo: 'https://x.io/A', name: a}, {repo: 'https://x.io/a', name: b}]": `would share the name x.io/a`,
	} {
		path := saveFiles(t, t.TempDir(), "atoll.yaml", text, "list", "a:1", "bad.list", "a:1\na b\n")
		_, err := Load(path)
		if mistake, ok := errors.AsType[*Error](err); !ok || mistake.Position.Line == 0 || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives\n\t%v\nwant\n\t%s", text, err, want)
		}
	}
}

func credentials(fields string) string { return "upstreams: {x.io: {credentials: {" + fields + "}}}" }

func TestInlineValuesKeepTheirSpellingAndOrder(t *testing.T) {
	cfg := loadText(t, `
kubeVersion: 1.30
charts:
  - {repo: "https://x.io", name: a, values: [&shared {tag: "1.10", on: yes}, v.yaml]}
  - {repo: "https://x.io", name: b, kubeVersion: v1.31.2, values: {nested: *shared, gone: null}}`, "v.yaml", "b: 2\n")
	got := fmt.Sprintf("%q %s %q %s", cfg.Charts[0].Values, cfg.Charts[0].KubeVersion, cfg.Charts[1].Values, cfg.Charts[1].KubeVersion)
	if want := `["tag: \"1.10\"\non: yes\n" "b: 2\n"] 1.30 ["nested:\n    tag: \"1.10\"\n    on: yes\ngone: null\n"] v1.31.2`; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestVersionsSelect(t *testing.T) {
	available := strings.Fields("1.1.0 v1.9.0 1.10 1.10.1 2.0.0+b 3.0.0-rc.1 17-alpine 17.2-alpine edge latest")
	for selection, want := range map[string]string{
		"":                                 "2.0.0+b",
		"latest: 2":                        "2.0.0+b 1.10.1",
		"versions: 1.10":                   "1.10",
		"versions: 1.10, latest: 5":        "1.10.1",
		"versions: 1.9.0":                  "v1.9.0",
		"versions: '>=1.5 <2'":             "1.10.1 1.10 v1.9.0",
		"versions: '>=2.0.0-0 <4'":         "3.0.0-rc.1 2.0.0+b",
		"versions: '9'":                    "",
		"tags: 'e'":                        "17.2-alpine 17-alpine latest edge",
		"tags: alpine, versions: '>=17.1'": "17.2-alpine",
		"tags: alpine, latest: 1":          "17.2-alpine",
	} {
		image := loadText(t, "images: [{repo: a, "+selection+"}]").Images[0]
		if got := strings.Join(image.Versions.Select(available), " "); got != want {
			t.Errorf("{%s} selects %q, want %q", selection, got, want)
		}
	}
}

func TestSkipImagesMatchesEverySpelling(t *testing.T) {
	image, _ := naming.ParseImage("busybox:1.36@sha256:" + strings.Repeat("a", 64))
	for pattern, want := range map[string]bool{
		"docker.io/library/busybox*": true, "busybox": true, "busybox:1.*": true, "library/busybox:1.36": true, "docker.io/**": true,
		"busybox:2*": false, "busy": false, "quay.io/**": false, "docker.io/*": false,
	} {
		if got := (Chart{skipImages: []string{pattern}}).Skips(image); got != want {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

func TestANameBelongsToAnUpstreamByItsDotOrByTheConfig(t *testing.T) {
	cfg := loadText(t, `{charts: [{repo: "http://user:pw@museum:8080", name: a}], upstreams: {corp: }}`)
	for name, want := range map[string]string{"museum_8080/a": "museum:8080", "corp/a": "corp", "git.corp_8443/a": "git.corp:8443", "team/a.b": "", "museum/a": ""} {
		if host, ok := cfg.Names().Upstream(name); ok != (want != "") || ok && host != want {
			t.Errorf("%s belongs to %q (%v), want %q", name, host, ok, want)
		}
	}
	if login := cfg.Upstreams["museum:8080"].Credentials; login.Username != "user" || login.Password.Value != "pw" {
		t.Errorf("the URL's login became %+v", login)
	}
}

func TestAClientGetsTheAddressOfItsHost(t *testing.T) {
	cfg := loadText(t, `addresses: ["http://localhost:5001", "https://atoll", "http://atoll", "https://[::1]:5000"]`)
	for request, want := range map[string]string{
		"https atoll:443": "https://atoll", "http ATOLL:80": "http://atoll", "https localhost:5001": "http://localhost:5001",
		"http [::1]:5000": "https://[::1]:5000", "http other": "http://localhost:5001",
	} {
		if scheme, host, _ := strings.Cut(request, " "); cfg.AddressFor(scheme, host).String() != want {
			t.Errorf("%s gets %s", request, cfg.AddressFor(scheme, host))
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("charts: [&a {<<: *a, repo: 'oci://x.io', name: a, values: [&b {b: *b}]}]\nschedule: '@every 1h'")
	f.Add("images: [{repo: a, tags: x}]\nupstreams: {x.io: {credentials: {username: u, exec: [./a]}}}\nonDemand: ['*.io/**']\ngc: {maxSize: 1GB}")
	f.Add("sources: [a, {path: a/b, root: a, vars: {A: 1.10}, skip: [./b/]}, {git: 'https://u:p@x.io/a', ref: b, path: c}, {git: 'g@x.io:a'}, {exec: [a]}]")
	f.Add("charts: [{path: a, skip: b, values: {kind: List, items: [{kind: A}]}}, {repo: 'https://x.io', name: '{a,b}*', versions: [1, ~2]}]")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "File") || strings.Contains(text, "..") || strings.Contains(text, " /") {
			return // the fuzzer is not to read this machine's files
		}
		cfg, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text))
		if _, ok := errors.AsType[*Error](err); err != nil && !ok {
			t.Fatalf("the error has no position: %v", err)
		}
		if err == nil && (len(cfg.Addresses) == 0 || !cfg.Schedule.Next(time.Now()).After(time.Now().Add(-time.Second))) {
			t.Fatalf("the config is not usable: %+v", cfg)
		}
	})
}
