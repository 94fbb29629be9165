package upstream_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

var acrUnauthorized = registryError(401, "UNAUTHORIZED", "authentication required, visit https://aka.ms/acr/authorization for more information.")

// newACR wants the action metadata_read for a list of tags, and refuses a token whose scope
// holds the word refused. Its tokens state no lifetime.
// https://github.com/Azure/acr/blob/main/docs/AAD-OAuth.md, https://github.com/renovatebot/renovate/issues/14708,
// https://github.com/helm/helm/issues/10624
func newACR(t *testing.T, refused string) (registry, realm *server) {
	realm = serve(t, func(w http.ResponseWriter, r *http.Request) {
		scope := strings.Join(r.URL.Query()["scope"], " ")
		if strings.Contains(scope, refused) {
			acrUnauthorized(w, r)
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"access_token": "for " + scope})
	})
	registry = serve(t, func(w http.ResponseWriter, r *http.Request) {
		scope := "repository:" + strings.Split(r.URL.Path, "/")[2] + ":pull"
		content := serveManifest
		if strings.HasSuffix(r.URL.Path, "/tags/list") {
			scope = strings.TrimSuffix(scope, "pull") + "metadata_read"
			content = page("", "v1")
		}
		if !strings.Contains(r.Header.Get("Authorization"), scope) {
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer realm="%s/oauth2/token",service="up.test",scope=%q`, realm.URL, scope))
			content = acrUnauthorized
		}
		content(w, r)
	})
	return registry, realm
}

func TestACRsTokenForTagsServesPullsToo(t *testing.T) {
	s, realm := newACR(t, "push")
	repo := repositoryAs(t, s, robot)
	for range 2 {
		wants(t, manifest)(pull(t, repo))
		wants(t, "v1")(tagsOf(t, repo))
	}
	count(t, "tokens", len(realm.requests()), 2)
}

// https://github.com/Azure/acr/issues/600
func TestACRsLoginForPullsAloneGoesOnAfterTagsAreRefused(t *testing.T) {
	s, _ := newACR(t, "metadata_read")
	pool := newPool(t, standingIn(s, robot))
	for i := range 5 {
		repo := pool.Repository(host, "app"+strconv.Itoa(i), configured)
		fails(t, "denied", "tags of up.test/app")(tagsOf(t, repo))
		wants(t, manifest)(pull(t, repo))
	}
}

// https://github.com/microsoft/containerregistry/blob/main/docs/egress-limits.md,
// https://github.com/microsoft/containerregistry/issues/140, https://github.com/microsoft/containerregistry/issues/179
func TestMCRsLayersOutlastThrottlingAndOutages(t *testing.T) {
	data := serve(t, ok("layer"))
	s := serve(t, script(reply(429, ""), reply(503, ""), redirectTo(data.URL+"/x//docker/registry/v2/blobs/sha256/f6/f6/data?sig=31SD%2Bupc%3D")))
	wants(t, "layer")(readBlob(t, repositoryOn(t, s), "layer"))
	equal(t, data.requests(), "GET /x//docker/registry/v2/blobs/sha256/f6/f6/data?sig=31SD%2Bupc%3D")
}

// https://github.com/microsoft/containerregistry/issues/188, https://github.com/microsoft/mssql-docker/issues/964
func TestMCRsFirewallMakesNothingGone(t *testing.T) {
	edge := []string{"X-MSEdge-Ref", "Ref A: 7253 Ref B: AMS2 Ref C: 2026-02-01T11:07:55Z"}
	blocked := byMethod(reply(403, "", edge...), reply(403, "<!DOCTYPE html PUBLIC><h2>The request is blocked.</h2>", edge...))
	wants(t, digest.FromString(manifest).String())(resolve(t, repositoryOn(t, serve(t, script(blocked, blocked, serveManifest)))))
	fails(t, "temporary", "403 Forbidden", "try again later")(resolve(t, repositoryOn(t, serve(t, blocked))))
	fails(t, "temporary")(referrers(t, blocked))

	fromBehind := registryError(403, "DENIED", "denied", edge...)
	fails(t, "denied gone")(pull(t, repositoryOn(t, serve(t, fromBehind))))
}
