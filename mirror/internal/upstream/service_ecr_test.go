package upstream_test

import (
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
)

// https://github.com/flipt-io/flipt/issues/3043
var ecrExpired = registryError(403, "DENIED", "Your authorization token has expired. Reauthenticate and try again.")

func TestECRsPasswordExpiresWithinALayer(t *testing.T) {
	layer := noise(3000)
	file := tempFile(t, "old")
	expire := func(w http.ResponseWriter, r *http.Request) {
		write(t, file, "new")
		drop(w, r)
	}
	s := serve(t, script(askBasic, partly(1000, ranges(layer), expire), guarded(always(basic("AWS", "new")), ecrExpired, ranges(layer))))
	repo := repositoryAs(t, s, config.Credentials{Username: "AWS", Exec: []string{"cat", file}, TTL: 6 * time.Hour})
	wants(t, layer)(readBlob(t, repo, layer))
	equal(t, s.headers("Range"), "", "", "bytes=1000-2999", "bytes=1000-2999")
}

func TestECRsReasonIsGivenAlthoughHEADHasNone(t *testing.T) {
	s := serve(t, guarded(always(""), ecrExpired, askBasic))
	fails(t, "denied", "token has expired", "credentials for up.test")(resolve(t, repositoryAs(t, s, robot)))
}

// The limit on n is in https://github.com/google/go-containerregistry/issues/681, and the
// link, whose last is no tag, in https://github.com/deitch/docker_registry2/issues/34.
func TestECRsTagsArePagedByItsOwnCursor(t *testing.T) {
	const cursor = "ukD72mdD%2FmC8b5xV3susm%3D%3D"
	var all []string
	for i := range 2000 {
		all = append(all, strconv.Itoa(i))
	}
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		n, _ := strconv.Atoi(r.FormValue("n"))
		switch {
		case r.URL.RawQuery == "last="+cursor:
			page("", all[1000:]...)(w, r)
		case n > 1000 || r.FormValue("last") != "":
			registryError(405, "UNSUPPORTED", "Invalid parameter")(w, r)
		default:
			page(`<https://up.test/v2/app/tags/list?last=`+cursor+`>; rel="next"`, all[:1000]...)(w, r)
		}
	})
	wants(t, strings.Join(all, " "))(tags(t, s))
	equal(t, s.requests()[:2], "GET /v2/app/tags/list?n=1000", "GET /v2/app/tags/list?last="+cursor)
}

// https://github.com/distribution/distribution/issues/3792
func TestECRsManifestsNeedNoDigestHeader(t *testing.T) {
	s := serve(t, ok(manifest, "Content-Type", ocispec.MediaTypeImageManifest))
	wants(t, digest.FromString(manifest).String())(resolve(t, repositoryOn(t, s)))
}

// https://github.com/aws/containers-roadmap/issues/2835, with the body in https://github.com/dependabot/proxy/issues/157
func TestECRPublicsTokenIsRenewedAfterA400(t *testing.T) {
	invalid := registryError(400, "DENIED", "Your Authorization Token is invalid.")
	realm := serve(t, script(ok(`{"token":"first"}`), ok(`{"token":"second"}`)))
	s := behindTokens(t, realm, script(serveManifest, guarded(always("Bearer second"), invalid, serveManifest)))
	repo := repositoryOn(t, s)
	wants(t, manifest)(pull(t, repo))
	wants(t, digest.FromString(manifest).String())(resolve(t, repo))

	fails(t, "denied", "400 Bad Request (Your Authorization Token is invalid.)")(pull(t, repositoryOn(t, behindTokens(t, realm, invalid))))
}

// Its token service takes the login, and the registry then refuses the token.
// https://github.com/awslabs/generative-ai-cdk-constructs/issues/331, https://github.com/awslabs/amazon-ecr-credential-helper/issues/286
func TestECRPublicServesPastAnExpiredDockerLogin(t *testing.T) {
	dockerConfig(t, "%s", logins("s3cret-of-yesterday"))
	realm := serve(t, guarded(always(""), ok(`{"token":"of-the-login"}`), ok(`{"token":"of-a-stranger"}`)))
	s := behindTokens(t, realm, guarded(always("Bearer of-a-stranger"), ecrExpired, serveManifest))
	repo := poolFor(t, s).Repository(host, "app", withLogins)
	wants(t, digest.FromString(manifest).String())(resolve(t, repo))
	tokens := len(realm.requests())
	wants(t, manifest)(pull(t, repo))
	count(t, "tokens after the second call", len(realm.requests()), tokens)

	fails(t, "denied", "token has expired", "credentials for up.test")(pull(t, repositoryAs(t, s, robot)))
}

func TestAStrangersAnswerDoesNotHideWhyALoginWasRefused(t *testing.T) {
	dockerConfig(t, "%s", logins("s3cret-of-yesterday"))
	realm := serve(t, guarded(always(""), ok(`{"token":"of-the-login"}`), ok(`{"token":"of-a-stranger"}`)))
	for _, status := range []int{401, 403, 404} {
		s := behindTokens(t, realm, guarded(always("Bearer of-a-stranger"), ecrExpired, reply(status, "")))
		fails(t, "denied", "token has expired", "log in again")(pull(t, poolFor(t, s).Repository(host, "app", withLogins)))
	}
}
