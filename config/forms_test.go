package config

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"
)

func utf16(order unicode.Endianness, mark unicode.BOMPolicy) func(string) string {
	return func(s string) string {
		encoded, _ := unicode.UTF16(order, mark).NewEncoder().String(strings.ReplaceAll(s, "\n", "\r\n"))
		return encoded
	}
}

func replacing(pairs ...string) func(string) string { return strings.NewReplacer(pairs...).Replace }

// savedForms change nothing that any kind of file says.
var savedForms = map[string]func(string) string{
	"BOM":           func(s string) string { return "\ufeff" + s },
	"CRLF":          replacing("\n", "\r\n"),
	"CRLF twice":    replacing("\n", "\r\r\n"),
	"CR":            replacing("\n", "\r"),
	"UTF-16":        utf16(unicode.LittleEndian, unicode.UseBOM),
	"UTF-16 BE":     utf16(unicode.BigEndian, unicode.UseBOM),
	"blank lines":   func(s string) string { return "\n" + strings.ReplaceAll(s, "\n", "\n\n") },
	"stray spaces":  replacing("\n", " \t\n"),
	"indented":      func(s string) string { return "  " + strings.ReplaceAll(s, "\n", "\n  ") },
	"no last break": strings.TrimSpace,
}

var anyPublicKey = func() string {
	der, _ := x509.MarshalPKIXPublicKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)).Public())
	return string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der}))
}()

const cleanConfig = `charts:
  - repo: https://x.io/stable
    name: a
    versions: "1.10"
    kubeVersion: "1.30"
    values: [v.yaml]
    skipImages: [docker.io/b/*]
images:
  - list: list
offline: true
onDemand: [y.io/charts]
trustedKeys: [key.pub]
auth: {htpasswd: users}
upstreams:
  x.io:
    url: https://proxy.corp/helm
    credentials:
      username: u
      passwordFile: password
`

// meaningOf saves a config and its files, and describes all that was read from them.
func meaningOf(t *testing.T, text string, save func(string) string) string {
	t.Helper()
	cfg := loadText(t, save(text), "v.yaml", save("a:\n  b: ü\nc: 1\n"), "list", save("# f\u00fcr uns\nnginx:1\nx.io/b:2\n"),
		"key.pub", save(anyPublicKey), "users", save("ci:"+anyHash+"\njörg:"+anyHash+"\n"), "password", save("pä ss\n"))
	chart, upstream := cfg.Charts[0], cfg.Upstreams["x.io"]
	values, valuesErr := yaml.YAMLToJSON(chart.Values[0])
	password, passwordErr := upstream.Credentials.Password.Read()
	if err := errors.Join(valuesErr, passwordErr); err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintln(chart.Repo, chart.Name, chart.Versions, chart.KubeVersion, string(values), chart.skipImages, len(cfg.Images), cfg.Images[0].Ref, cfg.Images[1].Ref,
		cfg.Offline, cfg.OnDemand.Allows("y.io/charts/a"), fmt.Sprintf("%.2x", cfg.TrustedKeys[0].Key), cfg.Auth.Users["jörg"].Hash == anyHash, upstream.URL, password)
}

const cleanMeaning = `https://x.io/stable a 1.10 1.30 {"a":{"b":"ü"},"c":1} [docker.io/b/*] 2 docker.io/library/nginx:1 x.io/b:2 true true 3b6a true https://proxy.corp/helm pä ss` + "\n"

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	for name, save := range savedForms {
		t.Run(name, func(t *testing.T) {
			if got := meaningOf(t, cleanConfig, save); got != cleanMeaning {
				t.Errorf("got  %swant %s", got, cleanMeaning)
			}
		})
	}
}

func TestAConfigAsPeopleTypeItMeansTheSame(t *testing.T) {
	for name, retype := range map[string]func(string) string{
		"bare numbers":     replacing(`"`, ""),
		"Yes":              replacing("true", "Yes"),
		"ON":               replacing("true", "'ON'"),
		"capitals":         replacing("https://x.io", "HTTPS://X.IO:443", " x.io", " X.IO:443", "https://proxy", "HTTPS://Proxy", "docker.io", "Index.Docker.IO", "y.io", "HTTPS://Y.IO"),
		"slashes":          replacing("stable", "stable/", "helm", "helm/", "/charts", "/charts/"),
		"index.yaml":       replacing("stable", "stable/index.yaml", "helm", "helm/index.yaml", "/charts", "/charts/index.yaml"),
		"index.yaml/":      replacing("stable", "stable/index.yaml/", "helm", "helm/index.yaml/", "/charts", "/charts/index.yaml/"),
		"no-break spaces":  replacing("true", "true\u00a0", "stable", "stable\u00a0", "name: a", "name: \u00a0a"),
		"markers":          func(s string) string { return "# mine\n---\n" + s + "...\n---\n" },
		"Latin-1 comments": replacing("\n", " # f\xfcr\n"),
		"single values":    replacing("[", "", "]", ""),
		"merge keys":       replacing("repo: https://x.io/stable", "<<: [&r {repo: 'https://x.io/stable', name: other}, *r]"),
		"parked anchors":   replacing("charts:\n", "x-mine: {r: &r {repo: 'https://x.io/stable'}}\ncharts:\n", "repo: https://x.io/stable", "<<: *r"),
		"inline values":    replacing("v.yaml", "{<<: {c: 1}, a: {b: ü}}"),
		"a plain password": replacing("passwordFile: password", "password: pä ss\u00a0"),
		"a block password": replacing("passwordFile: password", "password: |\n        pä ss"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := meaningOf(t, retype(cleanConfig), replacing()); got != cleanMeaning {
				t.Errorf("got  %swant %s", got, cleanMeaning)
			}
		})
	}
}

func TestAPasswordInQuotesIsTakenAsItIs(t *testing.T) {
	for _, want := range []string{" a\u00a0", "${a}", "“a”", "!a", "*a", `a\tb`} {
		if got := loadText(t, credentials("username: u, password: '"+want+"'")).Upstreams["x.io"].Credentials.Password.Value; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestImageListsAreReadAsDistributionsPublishThem(t *testing.T) {
	pinned := "quay.io/cilium/cilium:v1.16.5@sha256:" + strings.Repeat("a", 64)
	for line, want := range map[string]string{
		"registry.k8s.io/kube-apiserver:v1.31.4":            "registry.k8s.io/kube-apiserver:v1.31.4",
		"docker.io/rancher/mirrored-pause:3.6":              "docker.io/rancher/mirrored-pause:3.6",
		"index.docker.io/rancher/rke2-runtime:v1.31-rke2r1": "docker.io/rancher/rke2-runtime:v1.31-rke2r1",
		"rancher/shell:v0.3.0\t# f\xfcr die UI":             "docker.io/rancher/shell:v0.3.0",
		"\u00a0Quay.IO:443/a/b:V1\u00a0":                    "quay.io/a/b:V1",
		pinned:                                              pinned,
	} {
		if images := loadText(t, "images: [{list: list}]", "list", line).Images; len(images) != 1 || images[0].Ref.String() != want {
			t.Errorf("%q gives %v", line, images)
		}
	}
}

func TestWhatWouldBeMisreadIsRefusedWithFileLineAndCause(t *testing.T) {
	const (
		chart   = "charts:\n  - repo: https://x.io\n    name: a\n    "
		login   = "upstreams:\n  x.io:\n    credentials:\n      username: u\n      "
		values  = chart + "values: [named]"
		list    = "images: [{list: named}]"
		users   = "auth: {htpasswd: named}"
		trusted = "trustedKeys: [named]"
	)
	appended := func(first, second string) string {
		return first + utf16(unicode.LittleEndian, unicode.IgnoreBOM)(second)
	}
	for _, c := range []struct{ config, named, want string }{
		{appended("offline: true\n", "data: x\n"), "", "atoll.yaml:2: this line has the invisible character U+0000"},
		{"offline: true\n\x1a", "", "atoll.yaml:2: this line has the invisible character U+001A"},
		{"\ndata: f\xfcr", "", "atoll.yaml:2: this line has a character that is not in UTF-8"},
		{"%YAML 1.2\n---\ndata: x", "", "atoll.yaml:1: not valid YAML"},
		{"data: x\n<<<<<<< HEAD\nlock: y\n=======\n", "", "from line 2"},
		{"data: “x”", "", "atoll.yaml:1: data: it begins with “, which is no quote"},
		{"data: x\u200b", "", "atoll.yaml:1: data: it has the invisible character U+200B"},
		{`data: ~\x`, "", "write the whole path"},
		{"data: $HOME/x", "", "write the whole path"},
		{"data: '%APPDATA%/x'", "", "write the whole path"},
		{`data: .\x`, "", `atoll.yaml:1: data: ".\\x" has a "~", a variable, a drive or a backslash`},
		{"data: C:/x", "", "write the whole path"},
		{`data: "x\new"`, "", "atoll.yaml:1: data: in double quotes a backslash"},
		{"\n" + `data: "C:\Users"`, "", "atoll.yaml:2: not valid YAML"},
		{"\nschedule: @daily", "", "atoll.yaml:2: not valid YAML"},
		{"aliases:\n  @a: https://x.io", "", "atoll.yaml:2: not valid YAML"},
		{list, "\uFEFF\r\n", "named: the list is empty"},
		{"offline: 'null'", "", "neither true nor false"},
		{"onDemand: a.io,b.io", "", "write several patterns as a list"},
		{"onDemand: [HTTP://a.io]", "", "cannot ask for plain HTTP"},
		{"images: [{repo: a, tags: ''}]", "", "tags: it is empty"},
		{"\n.common: &c {latest: 1}", "", `atoll.yaml:2: unknown key ".common"; use one of`},
		{chart + "<<: *absent", "", `atoll.yaml:4: a "*" here refers to no anchor`},
		{chart + "versions: !=1.2", "", "atoll.yaml:4: versions: a leading"},
		{chart + "versions: >1", "", "atoll.yaml:4: versions: a leading"},
		{chart + "skipImages: a*, b*", "", "atoll.yaml:4: skipImages: \"a*, b*\" has a space or a comma"},
		{chart + "values: [{a: 1, a: 2}]", "", `atoll.yaml:4: values: line 4: mapping key "a" already defined`},
		{"charts:\n  - repo: https://x.io/a\u00a0# mine", "", "atoll.yaml:2: repo: it has the invisible character U+00A0"},
		{login + "password: ${hush}", "", "atoll.yaml:5: password: variables are not expanded; give the variable's name to passwordEnv"},
		{login + "password: !ENV hush", "", "atoll.yaml:5: password: a leading"},
		{login + "password: *hush", "", `atoll.yaml:5: a "*" here`},
		{login + "password: ‘hush’", "", "no quote to YAML"},
		{login + "password: ''", "", "password: it is empty"},
		{login + "passwordEnv: $hush", "", "with no $"},

		{values, "\uFEFFa: 1\n\uFEFFb: 2", "named:2: this line has the invisible character U+FEFF"},
		{values, "a: 1\n---\nb: 2", "named:3: a second YAML document"},
		{values, "---\n# a header\n---\nb: 2", "named:4: a second YAML document"},
		{values, "a: 1\nb: f\xfcr", "named:2: this line has a character that is not in UTF-8"},
		{values, "a:\n\u00a0\u00a0b: 1", "named:2: this line has a no-break space"},
		{values, appended("a: 1\n", "b: 2\n"), "named:2: this line has the invisible character U+0000"},
		{list, appended("a:1\n", "b:2\n"), "named:2: this line has the invisible character U+0000"},
		{list, "a:1\r- b:2", `named:2: "- b:2" is not an image reference`},
		{users, "\nj\xf6rg:" + anyHash, "named:2: this line has a character that is not in UTF-8"},
		{users, "ci\u200b:" + anyHash, "named:1: it has the invisible character U+200B"},
		{users, appended("\n", "ci:"+anyHash), "named:2: this line has the invisible character U+0000"},
		{trusted, anyPublicKey + anyPublicKey[:40], "named:4: this PEM block is cut short"},
		{trusted, strings.TrimSpace(anyPublicKey) + anyPublicKey, "named: the file holds several keys"},
	} {
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", c.config, "named", c.named))
		if _, ok := errors.AsType[*Error](err); !ok || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q with %q gives\n\t%v\nwant\n\t%s", c.config, c.named, err, c.want)
		}
	}
}
