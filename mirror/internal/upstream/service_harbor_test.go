package upstream_test

// The paths in this file are under https://github.com/goharbor/harbor/tree/main/src.

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

// server/middleware/v2auth/auth.go, controller/artifact/controller.go
func TestHarborsMissingTagIsToldFromAMissingProject(t *testing.T) {
	realm := serve(t, ok(`{"token":"a-token"}`))
	noTag := behindTokens(t, realm, registryError(404, "NOT_FOUND", "artifact team/app:v1 not found"))
	fails(t, "gone notfound", "artifact team/app:v1 not found")(pull(t, repositoryAs(t, noTag, robot)))
	noProject := behindTokens(t, realm, registryError(401, "UNAUTHORIZED", "project team not found", "WWW-Authenticate", ""))
	fails(t, "denied", "project team not found", "check the name")(pull(t, repositoryAs(t, noProject, robot)))
}

// A wrong password gets a stranger's token, and that a Basic challenge: core/service/token/creator.go
func TestHarborsBasicChallengeIsNotAnsweredWithThePassword(t *testing.T) {
	refusal := registryError(401, "UNAUTHORIZED", "unauthorized to access repository: app, action: pull", "WWW-Authenticate", `Basic realm="harbor"`)
	s := behindTokens(t, serve(t, ok(`{"token":"stranger"}`)), refusal)
	fails(t, "denied", "unauthorized to access repository", "credentials for up.test")(pull(t, repositoryAs(t, s, robot)))
	if sent := strings.Join(s.headers("Authorization"), " "); strings.Contains(sent, "Basic") {
		t.Errorf("the registry got the password: %s", sent)
	}
}

// server/middleware/contenttrust/contentrust.go, lib/http/error.go
func TestHarborsPolicyIsNamed(t *testing.T) {
	s := serve(t, registryError(412, "PROJECTPOLICYVIOLATION", "The image is not signed by cosign."))
	fails(t, "", "not signed by cosign", "ask the registry's admin")(resolve(t, repositoryOn(t, s)))
}

// The redirect leads to another repository, and drops the query: server/middleware/repoproxy/tag.go
func TestHarborsProxyCacheRedirectsToLibrary(t *testing.T) {
	reg := newTokenRegistry(t, func(w http.ResponseWriter, r *http.Request) {
		switch rest, short := strings.CutPrefix(r.URL.Path, "/v2/hub/nginx/"); {
		case short:
			http.Redirect(w, r, "/v2/hub/library/nginx/"+rest, http.StatusMovedPermanently)
		case strings.HasSuffix(r.URL.Path, "/tags/list"):
			page("", "v1")(w, r)
		default:
			serveManifest(w, r)
		}
	})
	repo := newPool(t, standingIn(reg.server, robot)).Repository(host, "hub/nginx", configured)
	wants(t, digest.FromString(manifest).String())(resolve(t, repo))
	wants(t, "v1")(tagsOf(t, repo))
	count(t, "tokens", len(reg.realm.requests()), 2)
}

// It limits its connections to its own upstream, and ignores Range for what it has not
// cached: server/middleware/repoproxy/proxy.go
func TestHarborsProxyCacheThrottlesAndIgnoresRanges(t *testing.T) {
	layer := noise(3000)
	throttled := registryError(429, "TOO_MANY_REQUEST", "too many requests to upstream registry")
	s := serve(t, script(cut(1000, ok(layer)), throttled, ok(layer, "Content-Length", fmt.Sprint(len(layer)))))
	wants(t, layer)(readBlob(t, repositoryOn(t, s), layer))
}

// https://github.com/goharbor/harbor/issues/18305
func TestHarborBefore28RefusesTheReferrersRouteWithNoChallenge(t *testing.T) {
	realm := serve(t, ok(`{"token":"a-token"}`))
	s := behindTokens(t, realm, func(w http.ResponseWriter, r *http.Request) {
		if strings.Contains(r.URL.Path, "/referrers/") {
			registryError(401, "UNAUTHORIZED", "un-recognized request")(w, r)
			return
		}
		serveManifest(w, r)
	})
	repo := repositoryAs(t, s, robot)
	_, err := repo.Referrers(t.Context(), digest.FromString(manifest))
	fails(t, "unsupported")("", err)
	wants(t, manifest)(pull(t, repo))
}
