package upstream_test

import (
	"net/http"
	"testing"
)

// https://github.com/argoproj/argo-cd/issues/26260, https://github.com/googleapis/python-run/issues/54
func TestArtifactRegistryRefusesATokenForWhatIsPrivateOrMissing(t *testing.T) {
	const permission = `"artifactregistry.repositories.downloadArtifacts"`
	stranger := registryError(403, "DENIED", "Unauthenticated requests do not have permission "+permission+" (or it may not exist)")
	member := registryError(403, "DENIED", "Permission "+permission+" denied on resource")
	s := behindTokens(t, serve(t, guarded(always(""), member, stranger)), serveManifest)
	fails(t, "denied gone", permission, "set credentials for up.test")(pull(t, poolFor(t, s).Repository(host, "app", withLogins)))
	fails(t, "denied", permission, "check the name, and the credentials")(pull(t, repositoryAs(t, s, robot)))
}

// https://github.com/ahmetb/serverless-registry-proxy/issues/8
func TestArtifactRegistryRedirectsBlobsToAPathOfItsOwn(t *testing.T) {
	const download = "/artifacts-downloads/namespaces/p/repositories/r/downloads/ALqBkc0="
	layer := noise(3000)
	content := script(cut(1000, ranges(layer)), ranges(layer))
	realm := serve(t, ok(`{"token":"t"}`))
	registry := guarded(always("Bearer t"), askBearer(realm.URL), reply(302, "", "Location", download))
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == download {
			content(w, r)
			return
		}
		registry(w, r)
	})
	wants(t, layer)(readBlob(t, repositoryAs(t, s, robot), layer))
	equal(t, s.headers("Authorization"), "", "Bearer t", "", "Bearer t", "")
}

// The quota counts every HTTP request: https://github.com/kubernetes/registry.k8s.io/issues/153
func TestArtifactRegistrysQuotaIsNoMissingReferrersAPI(t *testing.T) {
	fails(t, "temporary", "429")(referrers(t, reply(429, "")))
}
