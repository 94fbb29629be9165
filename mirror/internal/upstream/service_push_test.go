package upstream_test

// Harbor's paths in this file are under https://github.com/goharbor/harbor/tree/main/src.

import (
	"errors"
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/mirror/internal/upstream"
)

func putManifest(t *testing.T, s *server, reference string, moves bool) (string, error) {
	repo := newPool(t, standingIn(s, robot)).Repository(host, "team/app", configured).Pushing()
	return "", repo.PutManifest(t.Context(), upstream.Upload{MediaType: ocispec.MediaTypeImageManifest, Content: []byte(manifest), Reference: reference, Moves: moves})
}

func TestEachRefusalOfAPushHasItsRemedy(t *testing.T) {
	realm := serve(t, ok(`{"token":"a-token"}`))
	for name, c := range map[string]struct {
		answer http.HandlerFunc
		remedy string
	}{
		// server/middleware/v2auth/auth.go
		"Harbor's missing project": {registryError(401, "UNAUTHORIZED", "project team not found", "WWW-Authenticate", ""), "create the project team at up.test"},
		"Harbor's guest":           {registryError(401, "UNAUTHORIZED", "unauthorized to access repository: team/app, action: push", "WWW-Authenticate", `Basic realm="harbor"`), "a login that may write to team/app"},
		// server/middleware/quota/quota.go, pkg/quota/errors.go
		"Harbor's quota": {registryError(403, "DENIED", "adding 1 MiB of storage resource, which when updated to current usage of 1 GiB will exceed the configured upper limit of 1 GiB."), "raise the quota of team"},
		// server/middleware/repoproxy/proxy.go
		"Harbor's proxy cache": {registryError(403, "DENIED", "can not push artifact to a proxy project: team"), "name an ordinary project"},
		// server/middleware/readonly/readonly.go
		"Harbor's maintenance": {registryError(403, "DENIED", "The system is in read only mode. Any modification is prohibited."), "after its maintenance"},
		// https://docs.aws.amazon.com/AmazonECR/latest/userguide/docker-push-ecr-image.html
		"ECR's missing repository": {registryError(404, "NAME_UNKNOWN", "The repository with name 'team/app' does not exist in the registry with id '1'"), "aws ecr create-repository --repository-name team/app"},
		"a name like a refusal":    {registryError(404, "NAME_UNKNOWN", "The repository with name 'team/quota' does not exist"), "create the repository"},
		"a full disk":              {reply(507, ""), "no room at up.test"},
		"a proxy's limit":          {reply(413, "<html></html>"), "client_max_body_size"},
	} {
		t.Run(name, func(t *testing.T) {
			s := behindTokens(t, realm, c.answer)
			fails(t, "", c.remedy)(putBlob(t, newPool(t, standingIn(s, robot)).Repository(host, "team/app", configured), contentOf("layer")))
			fails(t, "", c.remedy)(putManifest(t, s, "v1", false))
		})
	}
}

func TestAnImmutableTagIsNamedAsThat(t *testing.T) {
	for name, answer := range map[string]http.HandlerFunc{
		// server/middleware/immutable/pushmf.go
		"Harbor": registryError(412, "PRECONDITION", "Failed to process request due to 'app:v1' configured as immutable."),
		// https://github.com/moby/buildkit/issues/3776
		"ECR": registryError(400, "TAG_INVALID", "The image tag 'v1' already exists in the 'team/app' repository and cannot be overwritten because the repository is immutable."),
		// https://github.com/GoogleContainerTools/kaniko/issues/1095
		"Artifactory": registryError(403, "MANIFEST_INVALID", "manifest invalid"),
		// https://github.com/GoogleContainerTools/jib/issues/3057
		"Nexus": registryError(400, "BLOB_UPLOAD_INVALID", "blob upload invalid"),
	} {
		t.Run(name, func(t *testing.T) {
			fails(t, "", "the tag v1 has other content there, and may be immutable")(putManifest(t, serve(t, answer), "v1", true))
		})
	}
}

func TestOnlyAnObjectionToTheManifestItselfIsARejection(t *testing.T) {
	for code, c := range map[string]struct {
		status   int
		rejected bool
	}{"MANIFEST_BLOB_UNKNOWN": {400, true}, "NOT_FOUND": {404, true}, "NAME_UNKNOWN": {404, false}, "DENIED": {403, false}, "UNKNOWN": {500, false}} {
		_, err := putManifest(t, serve(t, registryError(c.status, code, "no")), digest.FromString(manifest).String(), false)
		if err == nil || errors.Is(err, upstream.ErrRejected) != c.rejected {
			t.Errorf("%d %s gives %v", c.status, code, err)
		}
	}
}
