package upstream_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
)

// The challenge names no service, and its scope is in the realm's URL and asks for push too.
// https://github.com/google/go-containerregistry/issues/728, and the test for MESOS-9968
// in https://github.com/apache/mesos
func TestNVCRsRealmIsAskedForEachRepositorysOwnScope(t *testing.T) {
	realm := serve(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"token":%q}`, r.FormValue("scope")) })
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		scope := "repository:" + strings.Split(r.URL.Path, "/")[2] + ":pull"
		challenge := fmt.Sprintf(`Bearer realm="%s/proxy_auth?scope=%s,push"`, realm.URL, scope)
		refusal := reply(401, "<html><head><title>401 Authorization Required</title></head></html>", "WWW-Authenticate", challenge)
		guarded(always("Bearer "+scope), refusal, serveManifest)(w, r)
	})
	pool := newPool(t, standingIn(s, config.Credentials{Username: "$oauthtoken", Password: config.Secret{Value: password}}))
	wants(t, manifest)(pull(t, pool.Repository(host, "cuda", configured)))
	wants(t, manifest)(pull(t, pool.Repository(host, "pytorch", configured)))
	equal(t, realm.requests(), "GET /proxy_auth?scope=repository%3Acuda%3Apull", "GET /proxy_auth?scope=repository%3Apytorch%3Apull")
	equal(t, realm.headers("Authorization"), basic("$oauthtoken", password), basic("$oauthtoken", password))
}

// https://github.com/NVIDIA/nvcf/issues/40
func TestNVCRsGatedImagesCostOnlyThemselves(t *testing.T) {
	realm := serve(t, script(reply(403, ""), ok(`{"token":"t"}`)))
	pool := poolFor(t, behindTokens(t, realm, serveManifest))
	fails(t, "denied gone", "no token", "set credentials for up.test")(pull(t, pool.Repository(host, "gated", withLogins)))
	wants(t, manifest)(pull(t, pool.Repository(host, "cuda", withLogins)))
}
