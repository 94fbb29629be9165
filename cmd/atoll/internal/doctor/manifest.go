package doctor

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/naming"
)

var manifestTypes = []string{ocispec.MediaTypeImageIndex, ocispec.MediaTypeImageManifest, string(types.DockerManifestList), string(types.DockerManifestSchema2)}

const (
	triedRepositories = 10
	maxIndexDepth     = 4
	changedOnTheWay   = "stop any proxy in between from caching or rewriting answers, or else repair the store (for Atoll, atoll check --repair)"
)

// namedManifest reads from the target's path, and reports whether that is an OCI repository.
func (e *exam) namedManifest(ctx context.Context) bool {
	t := e.target
	if t.reference == "" {
		tag, err := e.firstTag(ctx, t.path)
		switch {
		case !t.oci && (tag == "" || !naming.Valid(t.path)):
			return false
		case err != nil:
			e.add(e.readFailure(checkManifest, "the list of tags of "+t.path, err))
			return true
		}
		t.reference = cmp.Or(tag, "latest")
	}
	e.add(e.manifest(ctx, t.path, t.reference))
	return true
}

// anyManifest reads one that the server says it has.
func (e *exam) anyManifest(ctx context.Context) {
	var repo, tag string
	if !e.viaTransparent() { // which lists nothing, and would note the question as a missing file
		repo, tag = e.stored(ctx)
	}
	if tag == "" {
		e.add(checkManifest.warns("the server lists nothing to read").fix("name an image or a chart, as in %s/NAME:TAG", e.target.Host))
		return
	}
	e.add(e.manifest(ctx, repo, tag))
}

// stored returns a repository and one of its tags, or "" for both. An Atoll's status goes
// before its tag lists, which also offer what it would have to fetch.
func (e *exam) stored(ctx context.Context) (repo, tag string) {
	var status control.Status
	if e.getJSON(ctx, "/api/v1/status", "", &status) == nil && status.Daemon {
		for _, image := range status.Images {
			if len(image.Tags) > 0 {
				return image.Name, image.Tags[0]
			}
		}
		for _, chart := range status.Charts {
			if len(chart.Versions) > 0 {
				return chart.Name, naming.Tag(chart.Versions[0])
			}
		}
		return "", ""
	}
	var catalog struct{ Repositories []string }
	_ = e.getJSON(ctx, "/v2/_catalog", "n=10", &catalog) // many registries have none
	for _, repo := range catalog.Repositories[:min(len(catalog.Repositories), triedRepositories)] {
		if tag, _ := e.firstTag(ctx, repo); tag != "" {
			return repo, tag
		}
	}
	return "", ""
}

func (e *exam) firstTag(ctx context.Context, repo string) (string, error) {
	var list struct{ Tags []string }
	if err := e.getJSON(ctx, "/v2/"+repo+"/tags/list", "n=1", &list); err != nil || len(list.Tags) == 0 {
		return "", err
	}
	return list.Tags[0], nil
}

// manifest reads a manifest and the least blob under it, which shows where blobs come from.
func (e *exam) manifest(ctx context.Context, repo, reference string) Finding {
	name := repo + ":" + reference
	if naming.IsDigest(reference) {
		name = repo + "@" + reference
	}
	for depth := range maxIndexDepth {
		a, err := e.get(ctx, e.target.url("/v2/"+repo+"/manifests/"+reference), manifestTypes...)
		if depth > 0 && statusOf(err) == http.StatusNotFound {
			break // a registry may hold only some platforms
		} else if err != nil {
			return e.readFailure(checkManifest, name, err)
		}
		var m struct {
			Manifests []ocispec.Descriptor
			Config    *ocispec.Descriptor
		}
		if json.Unmarshal(a.body, &m) != nil || m.Manifests == nil && m.Config == nil {
			return checkManifest.fails("what the server gives for %s is no OCI or Docker manifest", name).
				fix("push it again with a current client, and check that no sign-in page stands in front of the registry")
		}
		if !matches(a.body, digest.Digest(reference), digest.Digest(a.header.Get("Docker-Content-Digest"))) {
			return checkManifest.fails("the manifest of %s does not match its digest", name).fix(changedOnTheWay)
		}
		if m.Config != nil {
			return e.configBlob(ctx, repo, name, *m.Config)
		}
		if len(m.Manifests) == 0 {
			break
		}
		reference = m.Manifests[0].Digest.String()
	}
	return checkManifest.passes("%s", name)
}

func (e *exam) configBlob(ctx context.Context, repo, name string, blob ocispec.Descriptor) Finding {
	a, err := e.get(ctx, e.target.url("/v2/"+repo+"/blobs/"+blob.Digest.String()))
	switch {
	case err != nil:
		return e.readFailure(checkManifest, "the config of "+name, err)
	case !matches(a.body, blob.Digest):
		return checkManifest.fails("the config of %s does not match its digest", name).fix(changedOnTheWay)
	default:
		return checkManifest.passes("%s, and its config (%s)%s", name, humanize.Bytes(uint64(len(a.body))), e.servedBy(a))
	}
}

// matches reports whether content has each of claims that is a digest.
func matches(content []byte, claims ...digest.Digest) bool {
	return !slices.ContainsFunc(claims, func(d digest.Digest) bool { return d.Validate() == nil && d.Algorithm().FromBytes(content) != d })
}

// servedBy names a second host that clients need.
func (e *exam) servedBy(a answer) string {
	return onlyIf(endpoint(a.from) != endpoint(e.target.url("/")), " from "+a.from.Host)
}
