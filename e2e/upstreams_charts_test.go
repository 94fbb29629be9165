package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestAnIndexEntryMayPointAnywhere(t *testing.T) {
	t.Parallel()
	up, other := upstream.Start(t), upstream.Start(t)
	web := func(version string) []byte { return bareChart("web", version) }
	up.SetFile("/files/web.tgz", web("2.0.0"))
	up.PushChart("bitnamicharts", web("4.0.0+build"))
	up.SetFile("/stable/100% sure/web 5.tgz", web("5.0.0"))
	up.SetFile("/stable/other.tgz", web("0.0.1"))
	urls := map[string][]string{
		"1.0.0":       {"web-1.0.0.tgz"},
		"2.0.0":       {"../files/web.tgz"},
		"3.0.0":       {other.URL() + other.AddChart("releases", web("3.0.0"))},
		"4.0.0+build": {"oci://registry-1.docker.io/bitnamicharts/web:4.0.0+build"},
		"5.0.0":       {"100% sure/web 5.tgz"},
		"6.0.0":       {"absent.tgz", "other.tgz", "web-6.0.0.tgz"},
		"7.0.0":       {"https://charts.example:443/stable/web-7.0.0.tgz"},
		"8.0.0+a":     nil,
		"8.0.0+b":     nil,
	}
	for version, links := range urls {
		up.AddChart("stable", web(version), func(e *upstream.Entry) { e.URLs = links })
	}
	a := New(t, standIns(up), chartEntries("https://charts.example/stable web *"))
	reportHas(t, *a.Start().AwaitSync(), nil, nil)
	for version := range urls {
		servesBytes(t, a, "/charts.example/stable/web-"+version+".tgz", web(version))
	}
}

func TestAnIndexIsFetchedOnceASyncAndOnlyIfChanged(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	a := New(t, standIns(up), chartEntries("https://charts.example/stable shop", "https://charts.example/stable/ db"))
	syncAsks := func(when string, want ...int) {
		t.Helper()
		up.ResetTraffic()
		reportHas(t, syncAndReport(t, a, 0), nil, nil)
		var got []int
		for _, r := range slices.Concat(up.Matching("/stable/index.yaml"), up.Matching("*.tgz")) {
			got = append(got, r.Status)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s, the answers for the index and then the archives were %v, want %v", when, got, want)
		}
	}
	syncAsks("at first", 200, 200, 200)
	syncAsks("with no change", 304)
	up.AddChart("stable", bareChart("db", "1.5.0"))
	syncAsks("with a new version", 200, 200)

	cached, _ := filepath.Glob(filepath.Join(a.Data(), "*", "*", "indexes", "*"))
	if len(cached) != 1 {
		t.Fatalf("the cached indexes are %v, want one", cached)
	}
	content, err := os.ReadFile(cached[0])
	if err := errors.Join(err, os.Truncate(cached[0], int64(len(content)-4))); err != nil {
		t.Fatal(err)
	}
	syncAsks("with a damaged cache", 304, 200)
}

func TestABadIndexEntryCostsOnlyItself(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	claimed := digest.FromString("other bytes")
	up.SetFile("/stable/index.yaml", fmt.Appendf(nil, `
apiVersion: v1
mystery: true
entries:
  web:
    - {name: web, version: 1.0.0, urls: [1.tgz], unknown: {a: b}, created: yesterday, appVersion: 1.10}
    - {name: web, version: latest, urls: [1.tgz]}
    - {name: web, version: 2.0.0, urls: [2.tgz], digest: %s}
    - {name: web, version: 3.0.0, urls: [3.tgz]}
    - {name: web, version: 4.0.0, urls: [4.tgz]}
    - {name: web, version: 5.0.0, urls: [5.tgz]}
    - {name: web, version: 6.0.0, urls: [6.tgz]}
    - null
`, claimed.Encoded()))
	up.SetFile("/stable/1.tgz", bareChart("web", "1.0.0"))
	up.SetFile("/stable/2.tgz", bareChart("web", "2.0.0"))
	up.SetFile("/stable/3.tgz", bareChart("other", "3.0.0"))
	up.SetFile("/stable/4.tgz", bareChart("web", "4.0.1"))
	up.Script("/stable/6.tgz", upstream.Always, upstream.LoginPage())
	up.Script("/sso/*", upstream.Always, upstream.LoginPage())
	up.Push("charts/image", "1.0.0", upstream.Image{Seed: "image"}.Index("linux/amd64"))

	report := syncAndReport(t, New(t, standIns(up), chartEntries("https://charts.example/stable web *", "https://charts.example/sso walled",
		"https://charts.example/stable typo", "https://charts.example/nowhere lost", "oci://registry.example/charts image")), 1)
	reportHas(t, report, problemParts{
		"chart web 2.0.0":   {claimed.String(), digest.FromBytes(bareChart("web", "2.0.0")).String()},
		"chart web 3.0.0":   {"lists web 3.0.0", "holds other 3.0.0"},
		"chart web 4.0.0":   {"lists web 4.0.0", "holds web 4.0.1"},
		"chart web 5.0.0":   {"5.tgz", "not found"},
		"chart web 6.0.0":   {"HTML"},
		"chart walled":      {"HTML page", "login"},
		"chart typo":        {"no chart of this name"},
		"chart lost":        {"/nowhere", "404", "helm repo add"},
		"chart image 1.0.0": {"under images"},
	}, problemParts{"chart web": {`"latest" is not a semantic version`}})
	if len(report.Charts) != 1 || report.Charts[0].Version != "1.0.0" {
		t.Errorf("the sync stored %+v, want web 1.0.0", report.Charts)
	}
}

func TestDelistedAndRepublishedVersionsStayAsFirstServed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	first := map[string][]byte{
		"charts.example/stable/web-1.0.0": bareChart("web", "1.0.0"), "charts.example/stable/web-2.0.0": bareChart("web", "2.0.0"),
		"charts.example/stable/gone-1.0.0": bareChart("gone", "1.0.0"),
		"registry.example/oci/api-1.0.0":   bareChart("api", "1.0.0"), "registry.example/oci/api-2.0.0": bareChart("api", "2.0.0"),
	}
	for _, archive := range first {
		up.AddChart("stable", archive)
		up.PushChart("oci", archive)
	}
	a := New(t, standIns(up), chartEntries("https://charts.example/stable web *", "https://charts.example/stable gone", "oci://registry.example/oci api *")).Synced()

	changed := func(name string) []byte {
		return upstream.Chart{Name: name, Version: "2.0.0", Files: map[string]string{"README.md": "changed"}}.Archive()
	}
	up.Delist("stable", "web", "1.0.0")
	up.Delist("stable", "gone", "1.0.0")
	up.Untag("oci/api", "1.0.0")
	up.AddChart("stable", changed("web"))
	up.PushChart("oci", changed("api"))
	reportHas(t, syncAndReport(t, a, 0), nil, problemParts{
		"chart web": {"no longer lists 1.0.0"}, "chart gone": {"no longer lists 1.0.0"}, "chart api": {"no longer lists 1.0.0"},
		"chart web 2.0.0": {"republished", digest.FromBytes(changed("web")).String(), digest.FromBytes(bareChart("web", "2.0.0")).String()},
		"chart api 2.0.0": {"republished", digest.FromBytes(changed("api")).String()},
	})
	Contains(t, a.Run("status"), "no longer lists 1.0.0", "republished")
	for file, archive := range first {
		servesBytes(t, a, "/"+file+".tgz", archive)
		Contains(t, a.Get("/"+filepath.Dir(file)+"/index.yaml"), filepath.Base(file)+".tgz")
	}
}

func TestHelmFindsChartsThatAreOddlyTagged(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("oci", bareChart("prefixed", "v1.2.3"))
	up.AddChart("stable", bareChart("classic", "v1.2.3"))
	up.Push("oci/indexed", "1.2.3", upstream.Index(upstream.Image{Seed: "app"}.Build(), upstream.ChartArtifact(bareChart("indexed", "1.2.3"), nil)))
	up.PushChart("oci", bareChart("unlisted", "1.2.3"))
	up.Script("/v2/oci/unlisted/tags/list", upstream.Always, upstream.Status(http.StatusMethodNotAllowed))
	up.AddChart("stable", bareChart("both", "v1.2.3"))
	up.AddChart("stable", bareChart("both", "1.2.3"))
	a := New(t, standIns(up), chartEntries("oci://registry.example/oci prefixed 1.2.3", "oci://registry.example/oci indexed",
		"oci://registry.example/oci unlisted 1.2.3", "https://charts.example/stable classic", "https://charts.example/stable both *")).Synced()
	reportHas(t, syncAndReport(t, a, 0), nil, nil)
	up.Stop()
	servesBytes(t, a, "/charts.example/stable/both-1.2.3.tgz", bareChart("both", "1.2.3"))

	EachHelm(t, func(t *testing.T, helm *Client) {
		show := func(chart string, flags ...string) string {
			return helm.Run(append([]string{"show", "chart", "--plain-http", "oci://" + a.Host + "/" + chart}, flags...)...)
		}
		Contains(t, show("registry.example/oci/prefixed"), "version: v1.2.3")
		Contains(t, show("registry.example/oci/prefixed", "--version", "1.2.3"), "version: v1.2.3")
		Contains(t, show("registry.example/oci/prefixed", "--version", "v1.2.3"), "version: v1.2.3")
		Contains(t, show("charts.example/stable/classic"), "version: v1.2.3")
		Contains(t, show("registry.example/oci/indexed"), "version: 1.2.3")
	})
}

// signChart returns an archive's provenance by a new key, and a keyring file that holds the key.
func signChart(t *testing.T, file string, archive []byte) (signed []byte, keyring string) {
	t.Helper()
	publisher := upstream.NewPublisher()
	keyring = filepath.Join(t.TempDir(), "keyring.gpg")
	if err := os.WriteFile(keyring, publisher.Keyring(), 0o600); err != nil {
		t.Fatal(err)
	}
	return publisher.SignAs(t, file, archive), keyring
}

func TestHelmVerifiesTheProvenanceOfAnOriginal(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	archive := shop(up).Archive()
	signed, keyring := signChart(t, "shop-1.0.0.tgz", archive)
	up.AddSignedChart("stable", archive, signed)
	up.Push("oci/shop", "1.0.0", upstream.ChartArtifact(archive, signed))
	a := New(t, standIns(up), chartEntries("https://charts.example/stable shop", "oci://registry.example/oci shop")).Synced()
	up.Stop()

	a.Expect(http.StatusNotFound, "/charts.example/stable/shop-1.0.0.tgz.prov")
	EachHelm(t, func(_ *testing.T, helm *Client) {
		for _, chart := range []string{
			"shop --repo " + a.URL("/original/charts.example/stable"),
			"oci://" + a.Host + "/original/charts.example/stable/shop",
			"oci://" + a.Host + "/original/registry.example/oci/shop",
		} {
			helm.Exit(0, append(Args("pull --verify --plain-http --version 1.0.0 "+chart), "--keyring", keyring), "Signed by: Publisher")
		}
	})
}

func TestAChartIsStoredEvenIfItsProvenanceCannotBeHad(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for name, answer := range map[string]upstream.Fault{
		"bucket": upstream.Status(http.StatusForbidden), "site": upstream.LoginPage(),
		"busy": upstream.Status(http.StatusServiceUnavailable, "Retry-After: 3600"),
	} {
		up.Script(up.AddChart("stable", bareChart(name, "1.0.0"))+".prov", upstream.Always, answer)
	}
	const stable = "https://charts.example/stable "
	a := New(t, standIns(up), chartEntries(stable+"bucket", stable+"site", stable+"busy"))
	reportHas(t, *a.Start().AwaitSync(), problemParts{"chart busy 1.0.0": {"without a provenance file", "503"}}, nil)
	a.Expect(http.StatusNotFound, "/original/charts.example/stable/site-1.0.0.tgz.prov")
}

func TestASchemaOnTheInternetIsAWarningInSyncAndVerify(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	schema := up.URL() + "/schemas/k8s.json"
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{
		"values.schema.json": fmt.Sprintf(`{"properties": {"resources": {"$ref": %q}}}`, schema),
	}}.Archive())
	a := New(t, standIns(up), `charts: [{repo: "https://charts.example/stable", name: web}]`)
	for _, command := range []string{"sync", "verify"} {
		a.Exit(0, Args(command), schema, "--skip-schema-validation")
	}
	if n := up.Count("/schemas/*"); n > 0 {
		t.Errorf("the schema was fetched %d times", n)
	}
}
