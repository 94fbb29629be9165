package upstream_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"
)

var ghcrDenied = registryError(403, "DENIED", "denied")

// https://github.com/mccutchen/go-httpbin/issues/223, https://github.com/dexidp/dex/issues/2672
func TestGHCRServesPublicImagesPastAnExpiredLogin(t *testing.T) {
	dockerConfig(t, "%s", logins("expired"))
	realm := serve(t, guarded(always(""), ghcrDenied, ok(`{"token":"t"}`)))
	s := behindTokens(t, realm, serveManifest)
	wants(t, manifest)(pull(t, poolFor(t, s).Repository(host, "app", withLogins)))
	fails(t, "denied", "no token", "credentials for up.test")(pull(t, repositoryAs(t, s, robot)))
}

// https://github.com/falcosecurity/plugins/issues/1069
func TestGHCRsShortThrottlingIsWaitedOut(t *testing.T) {
	throttled := registryError(429, "TOOMANYREQUESTS", "retry-after: 1.16676ms, allowed: 44000/minute")
	wants(t, manifest)(pull(t, repositoryOn(t, serve(t, script(throttled, serveManifest)))))
}

// https://github.com/scaleapi/mcp-atlas/issues/15, with the body in https://github.com/pullpreview/action/issues/33
func TestGHCRsStoreThrottlesWith503(t *testing.T) {
	busy := storeError(503, "ServerBusy", "Egress is over the account limit.")
	store := serve(t, script(busy, ok("layer"), busy))
	repo := repositoryOn(t, serve(t, redirectTo(store.URL+"/ghcr1/blobs/x?sig=s3cret-signature")))
	wants(t, "layer")(readBlob(t, repo, "layer"))
	fails(t, "temporary", "503 Service Unavailable (ServerBusy)", "try again later")(readBlob(t, repo, "layer"))
}

// https://github.com/containerd/stargz-snapshotter/pull/167
func TestGHCRsSignedURLsRefuseHEADAndExpire(t *testing.T) {
	layer := noise(3000)
	refused := reply(403, "")
	first := serve(t, byMethod(refused, script(cut(1000, ranges(layer)), refused)))
	second := serve(t, byMethod(refused, ranges(layer)))
	s := serve(t, script(redirectTo(first.URL+"/?sig=1"), redirectTo(second.URL+"/?sig=2")))
	repo := repositoryOn(t, s)
	wants(t, layer)(readBlob(t, repo, layer))
	size, err := repo.BlobSize(t.Context(), digest.FromString(layer))
	wants(t, "3000")(fmt.Sprint(size), err)
}

// https://github.com/project-zot/zot/issues/4060
func TestGHCRsReferrersRouteIsNotFollowedToGitHub(t *testing.T) {
	github := serve(t, http.NotFound)
	fails(t, "unsupported")(referrers(t, reply(303, "", "Location", github.URL+"/-/v2/packages/container/package/app")))
	equal(t, github.requests())
}
