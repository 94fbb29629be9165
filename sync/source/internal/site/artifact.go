package site

import (
	"cmp"
	"fmt"
	"io/fs"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Artifact is an image whose layer holds files, as Flux's OCIRepository names it.
type Artifact struct {
	// URL is oci://HOST/PATH.
	URL string
	// Digest outranks Semver, and that Tag. With none, the tag is latest.
	Digest, Semver, Tag string
	// Filter, if set, is a regular expression that the tags in Semver must match.
	Filter string
	// MediaType chooses the layer. With none, it is the first.
	MediaType string
}

// Artifact says that an artifact is needed, and returns the top of its files.
func (s *Scope) Artifact(at Origin, artifact Artifact) (tree.Path, error) {
	image, err := s.addArtifact(at, artifact)
	if err != nil {
		return tree.Path{}, err
	}
	return s.fetch(at, fmt.Sprint(artifact, at.Host), "the artifact", "oci://"+image.Ref.String(), func() (fs.FS, error) {
		files, err := s.site.remote.Artifact(s.Context(), image, artifact.MediaType, at.Host)
		return files, mirror.ExplainAddress(s.site.cfg, image.Ref.Host, image.Ref.Path, err)
	})
}

// AddArtifact says that an artifact is needed whose files are not to be read.
func (s *Scope) AddArtifact(at Origin, artifact Artifact) error {
	_, err := s.addArtifact(at, artifact)
	return err
}

func (s *Scope) addArtifact(at Origin, artifact Artifact) (config.Image, error) {
	artifact.URL = s.upstreamOf(artifact.URL)
	image, err := artifact.image()
	if err != nil {
		return image, err
	}
	image.Position = at.Position
	if s.isNew(at.Position, artifact) {
		s.site.Artifacts = append(s.site.Artifacts, NamedImage{Image: image, NamedBy: at.Host})
	}
	return image, nil
}

// upstreamOf returns the URL that one at Atoll stands for, and any other as it is.
func (s *Scope) upstreamOf(url string) string {
	repo, _ := naming.ParseChartRepo(url) // what is no URL is not at Atoll
	if upstream, derived := mirror.Upstream(s.site.cfg, repo); derived != mirror.Spelled {
		return upstream.AsKind(true).String()
	}
	return url
}

func (a Artifact) image() (image config.Image, err error) {
	if err := cmp.Or(CheckKnown("its artifact", shownURL(a.URL)), CheckKnown("its artifact's version", a.Digest+a.Semver+a.Tag)); err != nil {
		return image, err
	}
	repository := strings.TrimPrefix(shownURL(a.URL), "oci://")
	switch {
	case a.Digest != "":
		image.Ref, err = naming.ParseImage(repository + "@" + a.Digest)
	case a.Semver == "":
		image.Ref, err = naming.ParseImage(repository + ":" + cmp.Or(a.Tag, "latest"))
	default:
		image.Versions, err = selectOne(a.Semver, a.Filter)
		if err != nil {
			return image, err
		}
		image.Versions = image.Versions.Newest(1).OfTags()
		image.Ref, err = naming.ParseImageRepository(repository)
	}
	return image, err
}
