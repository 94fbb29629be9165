package e2e

import (
	"net/http"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// tryPushArtifact pushes an artifact with its parts, and returns the first refusal or else the last answer.
func tryPushArtifact(t *testing.T, a *Atoll, repo, reference string, artifact upstream.Artifact) Response {
	t.Helper()
	for _, child := range artifact.Children {
		if response := tryPushArtifact(t, a, repo, child.Digest().String(), child); response.Status != http.StatusCreated {
			return response
		}
	}
	for _, blob := range artifact.Blobs() {
		response := a.Do(http.MethodPost, "/v2/"+repo+"/blobs/uploads/?digest="+blob.Digest().String(), string(blob.Bytes()))
		if response.Status != http.StatusCreated {
			return response
		}
	}
	return a.Do(http.MethodPut, "/v2/"+repo+"/manifests/"+reference, string(artifact.Bytes()), "Content-Type: "+artifact.Descriptor().MediaType)
}

func pushArtifact(t *testing.T, a *Atoll, repo, reference string, artifact upstream.Artifact) upstream.Artifact {
	t.Helper()
	if response := tryPushArtifact(t, a, repo, reference, artifact); response.Status != http.StatusCreated {
		t.Fatalf("pushing %s:%s: status %d: %s", repo, reference, response.Status, response.Body)
	}
	return artifact
}

// servesComplete reports whether the daemon serves an artifact, and every byte of its parts.
func servesComplete(a *Atoll, repo, reference string, artifact upstream.Artifact) bool {
	whole := a.Do(http.MethodGet, "/v2/"+repo+"/manifests/"+reference, "").Body == string(artifact.Bytes())
	for _, child := range artifact.Children {
		whole = whole && servesComplete(a, repo, child.Digest().String(), child)
	}
	for _, blob := range artifact.Blobs() {
		whole = whole && a.Do(http.MethodGet, "/v2/"+repo+"/blobs/"+blob.Digest().String(), "").Body == string(blob.Bytes())
	}
	return whole
}
