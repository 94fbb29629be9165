package mirror

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// maxTagsSearched bounds the tags that are asked whether they point at a pinned manifest.
const maxTagsSearched = 200

// StoredPin returns the stored version that an entry's digest pins, or an error if there is none.
func StoredPin(contents *store.Contents, entry config.Chart) (string, error) {
	for _, c := range contents.Charts {
		if entry.Pins(c.Identity()) {
			return c.Metadata.Version, nil
		}
	}
	return "", problem.New(problem.NotStored, "no stored version has the digest %s that the config pins", entry.Digest)
}

// PinnedVersion returns the version that an entry's digest pins.
func (s *Session) PinnedVersion(ctx context.Context, name ChartName, entry config.Chart) (version string, warnings []string, err error) {
	contents, err := s.store.Contents(ctx, name.Stored())
	if err != nil {
		return "", nil, err
	}
	version, err = StoredPin(contents, entry)
	switch {
	case err == nil || !name.HasUpstream():
		return version, nil, err
	case name.Repo.OCI():
		version, warnings, err = s.taggedPin(ctx, name, entry)
	default:
		version, warnings, err = s.listedPin(ctx, name, entry)
	}
	return version, warnings, s.explainName(name, err)
}

func (s *Session) listedPin(ctx context.Context, name ChartName, entry config.Chart) (version string, warnings []string, err error) {
	index, err := s.Index(ctx, name.Repo, name.NamedBy)
	if err != nil {
		return "", nil, err
	}
	entries, warnings := index.Versions(name.Name)
	var offered []string
	for _, listed := range entries {
		if listed.Digest == entry.Digest.Encoded() {
			return listed.Version, warnings, checkAllowed(entry, listed.Version)
		}
		offered = append(offered, listed.Version)
	}
	// An index need not give digests, so the download is checked against the pin.
	allowed := slices.DeleteFunc(withoutTwins(slices.Clone(offered)), func(version string) bool {
		return !entry.Allows(version)
	})
	switch len(allowed) {
	case 0:
		return "", warnings, nothingMatches(name, entry.Versions, offered)
	case 1:
		return allowed[0], warnings, nil
	default:
		return "", warnings, problem.New(problem.Absent, "%s lists no version with the digest %s", name.Repo, entry.Digest).
			Fix("correct it, or give its version under versions")
	}
}

// checkAllowed catches an entry whose versions were changed without its digest.
func checkAllowed(entry config.Chart, version string) error {
	if entry.Allows(version) {
		return nil
	}
	return problem.New("", "the digest %s is that of version %s, which is not %s", entry.Digest, version, entry.Versions).Fix("correct versions or digest")
}

// taggedPin returns the version whose tag points at the pinned manifest, or else the chart's own.
func (s *Session) taggedPin(ctx context.Context, name ChartName, entry config.Chart) (version string, warnings []string, err error) {
	registry := s.registry(name.Image(), name.NamedBy)
	if spelled := entry.Versions.String(); naming.AnyVersion(spelled) {
		version, err = registry.versionAt(ctx, entry.Digest, spelled)
		if version != "" || err != nil {
			return version, nil, err
		}
	}
	m, err := registry.pinnedManifest(ctx, entry.Digest)
	if err != nil {
		return "", nil, err
	}
	own, err := s.Validate(ctx, registry, m)
	if err != nil {
		return "", nil, err
	}
	offered, err := s.taggedVersions(ctx, name, entry.Versions)
	if Temporary(err) { // some registries list no tags at all
		return "", nil, err
	}
	candidates := slices.Concat([]string{own}, anyVersion().Select(offered))
	candidates = slices.DeleteFunc(candidates, func(version string) bool { return !entry.Allows(version) })
	version, err = registry.versionAt(ctx, entry.Digest, candidates[:min(len(candidates), maxTagsSearched)]...)
	if version != "" || err != nil {
		return version, nil, err
	}
	if err := checkAllowed(entry, own); err != nil {
		return "", nil, err
	}
	return own, []string{fmt.Sprintf("the upstream's tag %s does not point at the pinned %s; Atoll's does", naming.Tag(own), entry.Digest)}, nil
}

// versionAt returns the first of versions whose tag points at d, or "".
func (r *Registry) versionAt(ctx context.Context, d digest.Digest, versions ...string) (string, error) {
	for _, version := range versions {
		desc, err := r.Remote.Resolve(ctx, naming.Tag(version))
		if Temporary(err) {
			return "", err
		}
		if err == nil && desc.Digest == d {
			return version, nil
		}
	}
	return "", nil
}

// pinnedManifest returns the chart whose manifest has the digest d.
func (r *Registry) pinnedManifest(ctx context.Context, d digest.Digest) (*store.Manifest, error) {
	m, err := r.chartManifest(ctx, d.String())
	switch {
	case errors.Is(err, upstream.ErrNotFound):
		return nil, problem.Of(err).Fix("in a registry, digest is that of the manifest, as helm pull prints it")
	case err != nil:
		return nil, err
	case m.Digest != d:
		return nil, problem.New("", "the digest %s is that of an index, of which Atoll takes only the chart", d).Fix("pin the chart's own manifest, %s", m.Digest)
	default:
		return m, nil
	}
}

// pinned returns the digest of c that an entry's digest is compared with.
func (c *Chart) pinned() digest.Digest {
	return config.ChartVersion{Manifest: c.manifest.Digest, Archive: c.Archive()}.DigestIn(c.Ref.Repo)
}

// repinned returns the pinned chart for a version that is stored under another digest. Each helm
// push makes a new manifest, so that may well hold the same archive, and can then take the tag.
func (s *Session) repinned(ctx context.Context, stored *Chart) (*Chart, error) {
	ref := stored.Ref
	if ref.Repo.OCI() {
		pinned, err := s.fetchChart(ctx, ref)
		if err != nil || pinned.Archive() == stored.Archive() {
			return pinned, err
		}
	}
	return nil, problem.New("", "the store has it with the digest %s, but the config pins %s", stored.pinned(), ref.Digest).
		Fix("a served chart never changes, so correct the digest, or first run atoll remove %s:%s", ref.Stored(), naming.Tag(ref.Version))
}
