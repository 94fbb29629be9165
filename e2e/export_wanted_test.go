package e2e

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// inventoryWanting returns the inventory of an empty store with these misses.
func inventoryWanting(misses ...string) []byte {
	return []byte("atoll-inventory 1\nwanted " + strings.Join(misses, "\nwanted ") + "\n")
}

func TestAnOfflineAtollRemembersWhatItCouldNotServe(t *testing.T) {
	t.Parallel()
	a := New(t, "offline: true", "upstreams: {registry.example: {allowPush: true}}").Start()
	pinned := seeded("pinned").Digest().String()
	for _, path := range []string{
		"/v2/library/nginx/manifests/1.27?ns=docker.io", "/v2/registry.example/app/manifests/" + pinned, "/v2/registry.example/charts/db/tags/list",
		"/charts.example/stable/index.yaml", "/charts.example/stable/web-1.0.0.tgz", "/v2/registry.example/charts/web/manifests/2.0.0",
		"/v2/local/manifests/1", "/v2/registry.example/app/manifests/" + seeded("pinned").ReferrersTag() + ".sig", "/v2/registry.example/app/manifests/-bad",
	} {
		a.Expect(404, path)
	}
	want := []string{
		"manifest registry.example/charts/web:2.0.0", "manifest charts.example/stable/web:1.0.0", "index charts.example/stable",
		"tags registry.example/charts/db", "manifest registry.example/app@" + pinned, "manifest docker.io/library/nginx:1.27",
	}
	expect := func(status string, want []string) {
		t.Helper()
		var got []string
		for _, miss := range Decode[struct{ Wanted []struct{ Kind, Name string } }](t, status).Wanted {
			got = append(got, miss.Kind+" "+miss.Name)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("the misses (-want +got):\n%s", diff)
		}
	}
	expect(a.Get("/api/v1/status"), want)
	a.Stop()
	expect(a.Run("status", "--json"), want)
	Contains(t, a.Run("status"), want...)
	Contains(t, a.Run("inventory"), want...)

	a.Start()
	helm := NewClient(t, "helm3")
	helm.Run("push", helm.Write("web.tgz", upstream.Chart{Name: "web", Version: "2.0.0"}.Archive()), "oci://"+a.Host+"/registry.example/charts", "--plain-http")
	expect(a.Get("/api/v1/status"), want[1:])
}

func TestAMissedTagListBringsTheNewestVersionAndNoHash(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "app:1.10.0", "app:1.10", "app:1.9.0", "app:608111629", "app:latest")
	a := New(t, "onDemand: [registry.example]", standIns(up))
	a.Write("far.txt", inventoryWanting("tags registry.example/app"))
	a.Run(Args("export site.tar --for far.txt --wanted")...)
	readExported(t, a.Read("site.tar")).expectTags(t, "app:1.10.0")
}

func TestMissesAreFetchedCompleteAndOnlyWithinOnDemand(t *testing.T) {
	t.Parallel()
	up, private := upstream.Start(t), upstream.Start(t)
	private.RequireBasic("robot", "hush")
	secret := private.Push("secret", "1", seeded("secret"))
	private.PushChart("charts", upstream.Chart{Name: "vault", Version: "1.0.0"}.Archive())
	app := up.Push("open/app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	signature := up.Push("open/app", app.ReferrersTag()+".sig", seeded("signature"))
	web := up.Push("open/web", "1", seeded("web"))
	pushSeeded(up, "selected:1", "closed:1")
	up.Push("open/carvel", "1", upstream.CarvelBundle(secret.In("private.example/secret")))
	up.PushChart("library", upstream.Chart{Name: "db", Version: "1.2.0"}.Archive())
	up.PushChart("open", upstream.Chart{Name: "newest", Version: "3.0.0"}.Archive())
	for _, chart := range []upstream.Chart{
		{Name: "web", Images: []string{"registry.example/open/web:1"}, Dependencies: []upstream.Dependency{{Name: "db", Version: "1.x", Repository: "oci://registry.example/library"}}},
		{Name: "sly", Images: []string{"private.example/secret:1"}},
		{Name: "nosy", Dependencies: []upstream.Dependency{{Name: "vault", Version: "1.0.0", Repository: "oci://private.example/charts"}}},
	} {
		chart.Version = "1.0.0"
		up.AddChart("stable", chart.Archive())
	}
	a := New(t, `onDemand: ["registry.example/open/**", charts.example]`, "images: [registry.example/selected:1]",
		standIns(up)+fmt.Sprintf("  private.example: {url: %q, credentials: {username: robot, password: hush}}", private.URL()))
	a.Run("sync")
	outcomes := map[string]string{
		"manifest registry.example/open/app:1":      "fetched",
		"manifest charts.example/stable/web:1.0.0":  "fetched",
		"tags registry.example/open/newest":         "fetched",
		"manifest registry.example/selected:1":      "selected",
		"manifest registry.example/closed:1":        "refused: it is outside onDemand",
		"manifest private.example/secret:1":         "refused: it is outside onDemand",
		"index charts.example/other":                "refused: an index does not say which chart",
		"manifest registry.example/open/typo:1":     "failed: not found upstream",
		"manifest registry.example/open/carvel:1":   "failed: listed image " + secret.In("private.example/secret") + ": not in the store (and 1 more), and outside onDemand",
		"manifest charts.example/stable/sly:1.0.0":  "failed: image private.example/secret:1",
		"manifest charts.example/stable/nosy:1.0.0": "failed: dependency vault 1.0.0",
	}
	a.Write("far.txt", inventoryWanting(slices.Collect(maps.Keys(outcomes))...))

	up.ResetTraffic()
	a.Exit(0, Args("export site.tar --for far.txt --wanted --dry-run"), "wanted manifest registry.example/open/app:1: allowed")
	a.Run(Args("export site.tar --for far.txt")...)
	if requests := up.Requests(); len(requests) > 0 {
		t.Errorf("a dry run, or an export without --wanted, asked for %v", requests)
	}

	shown := a.Run(Args("export site.tar --for far.txt --wanted")...)
	Contains(t, shown, "warning: the bundle lacks 7 of the 11 names that the receiver wants")
	a.Exit(1, Args("export strict.tar --for far.txt --wanted --strict"), "wrote ", "the bundle lacks 7 names")
	t.Log(shown)
	for miss, outcome := range outcomes {
		Contains(t, shown, "wanted "+miss+": "+outcome)
	}
	b := readExported(t, a.Read("site.tar"))
	b.expectTags(t, "selected:1", "open/app:1", "open/app:"+app.ReferrersTag()+".sig", "open/web:1", "open/newest:3.0.0", "library/db:1.2.0", "charts.example/stable/web:1.0.0")
	b.expectComplete(t, app, "open/app")
	b.expectComplete(t, signature, "open/app")
	b.expectComplete(t, web, "open/web")
	Contains(t, b.entries["atoll/bundle.json"], `"image":"registry.example/open/web:1"`)
	if n := up.Count("/v2/closed/*") + private.Count("/v2/secret/*"); n > 0 {
		t.Errorf("names outside onDemand were asked for %d times", n)
	}
	for _, request := range private.Requests() {
		if request.Header.Get("Authorization") != "" {
			t.Errorf("%s carried a login", request)
		}
	}
}
