package upstream_test

import (
	"fmt"
	"net/http"
	"testing"
)

func gitLabRefusal(realm *server, problem string) http.HandlerFunc {
	challenge := fmt.Sprintf(`Bearer realm="%s/jwt/auth",service="container_registry",scope="repository:app:pull",error=%q`, realm.URL, problem)
	return registryError(401, "UNAUTHORIZED", "authentication required", "WWW-Authenticate", challenge)
}

// For a project that is private or missing, a stranger gets 403, and a user a token that grants nothing.
// https://github.com/gitlabhq/gitlabhq/blob/master/app/services/auth/container_registry_authentication_service.rb
func TestGitLabHidesWhetherAProjectExists(t *testing.T) {
	realm := serve(t, guarded(always(""), ok(`{"token":"nothing"}`), registryError(403, "DENIED", "access forbidden")))
	s := behindTokens(t, realm, gitLabRefusal(realm, "insufficient_scope"))
	fails(t, "denied gone", "access forbidden")(pull(t, repositoryOn(t, s)))
	fails(t, "denied", "check the name, and the credentials")(pull(t, repositoryAs(t, s, robot)))
}

// A token lasts 5 minutes, and does not say so.
// https://docs.gitlab.com/user/packages/container_registry/authenticate_with_container_registry/
func TestGitLabsTokenExpiresWithinALayer(t *testing.T) {
	layer := noise(3000)
	store := serve(t, script(cut(1000, ranges(layer)), ranges(layer)))
	toStore := redirectTo(store.URL + "/data?X-Amz-Signature=abc")
	realm := serve(t, script(ok(`{"token":"first"}`), ok(`{"token":"second"}`)))
	s := behindTokens(t, realm, script(toStore, guarded(always("Bearer second"), gitLabRefusal(realm, "invalid_token"), toStore)))
	wants(t, layer)(readBlob(t, repositoryAs(t, s, robot), layer))
	equal(t, store.headers("Range"), "", "bytes=1000-2999")
	equal(t, store.headers("Authorization"), "", "")
}

// https://github.com/oras-project/oras-go/issues/1396
func TestGitLabHasNoReferrersAPI(t *testing.T) {
	fails(t, "unsupported")(referrers(t, http.NotFound))
}
