package upstream_test

// The files named service_*_test.go script what public registries do, each behaviour as
// the source beside it shows it. This file holds what they share.

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// registryError answers in the form of the distribution specification.
func registryError(status int, code, message string, headers ...string) http.HandlerFunc {
	body := fmt.Sprintf(`{"errors":[{"code":%q,"message":%q}]}`, code, message)
	return reply(status, body, append(headers, "Content-Type", "application/json", "Docker-Distribution-Api-Version", "registry/2.0")...)
}

// storeError answers as S3 and Azure's blob storage do.
func storeError(status int, code, message string) http.HandlerFunc {
	const form = `<?xml version="1.0" encoding="utf-8"?><Error><Code>%s</Code><Message>%s</Message></Error>`
	return reply(status, fmt.Sprintf(form, code, message), "Content-Type", "application/xml")
}

// behindTokens is a registry that sends a request with no Authorization to realm.
func behindTokens(t *testing.T, realm *server, registry http.HandlerFunc) *server {
	return serve(t, guarded(always(""), registry, askBearer(realm.URL)))
}

// byMethod answers HEAD in one way and GET in another.
func byMethod(head, get http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			head(w, r)
			return
		}
		get(w, r)
	}
}

func repositoryAs(t *testing.T, s *server, credentials config.Credentials) *upstream.Repository {
	return newPool(t, standingIn(s, credentials)).Repository(host, "app", configured)
}

func resolve(t *testing.T, repo *upstream.Repository) (string, error) {
	desc, err := repo.Resolve(t.Context(), "v1")
	return desc.Digest.String(), err
}

func tagsOf(t *testing.T, repo *upstream.Repository) (string, error) {
	all, err := repo.Tags(t.Context())
	return strings.Join(all, " "), err
}
