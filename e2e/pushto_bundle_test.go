package e2e

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// answering has a registry give status to the requests of some methods for a manifest.
func answering(status int, methods, reference string) func(http.ResponseWriter, *http.Request) bool {
	return func(w http.ResponseWriter, r *http.Request) bool {
		matches := strings.Contains(methods, r.Method) && strings.HasSuffix(r.URL.Path, "/manifests/"+reference)
		if matches {
			w.WriteHeader(status)
		}
		return matches
	}
}

func TestPushFromBundlesOfSignedImagesCanBeRunAgain(t *testing.T) {
	t.Parallel()
	up, site, key := upstream.Start(t), startSiteRegistry(t), upstream.NewKey()
	up.DisableReferrers()
	image := up.Push("app", "1", seeded("app"))
	signature := key.BundleForm(image)
	up.Push("app", image.ReferrersTag(), upstream.Index(signature))
	a := trusting(t, key, standIns(up), keyRule, "images: [registry.example/app:1]")
	a.Run("sync")
	a.Run("export", "first.tar")
	a.Run("inventory", "-o", "inventory.txt")
	a.Run("export", "delta.tar", "--for", "inventory.txt")

	const app = "registry.example/app"
	site.put(app, "1", seeded("the site's own"))
	site.intercept(answering(http.StatusBadRequest, http.MethodPut, "1"))
	a.Exit(1, site.push("--from", "first.tar"))
	site.intercept(nil)
	a.Exit(0, site.push("--from", "first.tar"), "moved ")
	site.expect(app, "1", image)
	site.expect(app, signature.Digest().String(), signature)
	a.Exit(0, site.push("--from", "delta.tar"))
	site.takeWrites()
	site.intercept(answering(http.StatusPreconditionFailed, "HEAD GET", "1")) // as Harbor does under a policy
	a.Exit(0, site.push("--from", "first.tar"), "stays as it is")
	Lacks(t, strings.Join(site.takeWrites(), "\n"), "manifests/1")

	site.intercept(nil)
	unsigned := seeded("unsigned")
	disguised := upstream.Manifest{ArtifactType: "application/x", Config: unsigned.Config, Layers: unsigned.Layers, Subject: &image}.Build()
	up.Push("app", image.ReferrersTag(), upstream.Index(signature, disguised))
	a.Run("sync")
	a.Exit(0, site.push(), disguised.Digest().String()+": it is left out")
	Lacks(t, strings.Join(site.takeWrites(), "\n"), disguised.Digest().String(), unsigned.Layers[0].Digest().Encoded())
}

func TestPushFromABundleNamesWhatAChartLacks(t *testing.T) {
	t.Parallel()
	up, site := upstream.Start(t), startSiteRegistry(t)
	pushImages(up, "manager:1")
	operator := podOf("registry.example/manager:1") + "      args: [--worker-image=registry.example/absent:1]\n"
	up.AddChart("stable", upstream.Chart{Name: "app", Version: "1.0.0", Files: map[string]string{"templates/pod.yaml": operator}}.Archive())
	a := New(t, standIns(up), `charts: [{repo: "https://charts.example/stable", name: app}]`)
	a.Run("sync")
	a.Run("export", "site.tar")
	a.Exit(0, site.push("--from", "site.tar"), "registry.example/absent:1", "is not in the bundle")
}
