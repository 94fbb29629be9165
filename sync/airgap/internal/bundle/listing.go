package bundle

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// bookkeeping matches the entries that tools write for themselves, and hidden files.
var bookkeeping = regexp.MustCompile(`^(oci-layout|repositories|version|store\.json|audit\.log|index\.json\.lock|ingest(/.*)?|[0-9a-f]{64}/(json|VERSION)|(.*/)?\.[^/]*)$`)

// Listing is what another tool's archive holds.
type Listing struct {
	// Manifests leaves out an index's children, unless they have names of their own.
	Manifests []Listed

	// Warnings name what was left out or mended.
	Warnings []error

	// owners leads from a manifest to the indexes that list it, and to what it is attached to.
	owners map[digest.Digest][]digest.Digest
}

// Owners returns the manifests that d belongs to, at any remove.
func (l *Listing) Owners(d digest.Digest) []digest.Digest {
	return reach(l.owners[d], func(d digest.Digest) []digest.Digest { return l.owners[d] })
}

func (a *archive) listing(ctx context.Context) (*Listing, error) {
	listed, err := a.listed(ctx)
	if err != nil {
		return nil, err
	}
	if len(listed) == 0 { // as rules_oci writes for an image with no repo_tags
		for _, d := range a.topmost() {
			listed = append(listed, Listed{Digest: d})
		}
	}
	if len(listed) == 0 {
		return nil, errors.New("it lists no image; save it again, and name the images")
	}
	listed = a.withoutRepeats(a.withReferrers(listed))
	a.warnOfTheRest(listed)
	return &Listing{Manifests: listed, Warnings: a.warnings, owners: a.owners(listed)}, nil
}

// listed reads the archive's lists.
func (a *archive) listed(ctx context.Context) ([]Listed, error) {
	index, err := a.index(ctx)
	if err != nil {
		return nil, err
	}
	saved, hasSaved := a.lists[savedManifest]
	switch {
	case slices.ContainsFunc(index, hasKind):
		// hauler's manifest.json is derived from the index, and goes stale in its store's folder.
		return a.listedByKind(index), nil
	case !hasSaved && arePlatforms(index):
		whole, err := a.add(ctx, a.lists[ocispec.ImageIndexFile])
		return append(a.listedIn(index), Listed{Digest: whole.Digest}), err
	case !hasSaved:
		return a.listedIn(index), nil
	case len(index) == 0 && beginsObject(saved):
		return a.listedBySkopeo(ctx, saved)
	default:
		return a.withSaved(ctx, a.listedIn(index))
	}
}

func (a *archive) warnf(format string, args ...any) {
	a.warnings = append(a.warnings, fmt.Errorf(format, args...))
}

func digestsOf(listed []Listed) (digests []digest.Digest) {
	for _, l := range listed {
		digests = append(digests, l.Digest)
	}
	return digests
}

// withReferrers adds the referrers that only the blobs tell of. cosign save keeps its newer signatures so.
func (a *archive) withReferrers(listed []Listed) []Listed {
	known := setOf(reach(digestsOf(listed), a.parts))
	withTheirs := func(d digest.Digest) []digest.Digest { return append(a.parts(d), a.referrers[d]...) }
	for _, d := range reach(digestsOf(listed), withTheirs) {
		if m := a.manifests[d]; m != nil && m.subject != "" && !known[d] {
			listed = append(listed, Listed{Digest: d})
		}
	}
	return listed
}

// withoutRepeats drops the entries with no name that others cover. oras lists every child, and ctr every image's ID.
func (a *archive) withoutRepeats(listed []Listed) []Listed {
	var children []digest.Digest
	covered := map[digest.Digest]bool{}
	for _, l := range listed {
		children = append(children, a.parts(l.Digest)...)
		covered[l.Digest] = covered[l.Digest] || !l.nameless()
	}
	maps.Copy(covered, setOf(reach(children, a.parts)))
	return slices.DeleteFunc(listed, func(l Listed) bool { return l.nameless() && covered[l.Digest] })
}

func (a *archive) owners(listed []Listed) map[digest.Digest][]digest.Digest {
	owners := map[digest.Digest][]digest.Digest{}
	add := func(d, owner digest.Digest) {
		if owner != "" {
			owners[d] = append(owners[d], owner)
		}
	}
	for _, d := range reach(digestsOf(listed), a.parts) {
		m := a.manifests[d]
		if m == nil {
			continue
		}
		add(d, m.subject)
		for _, child := range m.children {
			add(child, d)
		}
	}
	for _, l := range listed {
		add(l.Digest, naming.SubjectOf(l.Tag))
	}
	return owners
}

// topmost returns the manifests that are not accounted for, and that no index in the archive lists.
func (a *archive) topmost() []digest.Digest {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.manifests)), func(d digest.Digest) bool {
		return a.used[d] || len(a.parents[d]) > 0
	})
}

// warnOfTheRest names all that the listed manifests do not lead to.
func (a *archive) warnOfTheRest(listed []Listed) {
	maps.Copy(a.used, setOf(reach(digestsOf(listed), a.parts)))
	for _, d := range a.topmost() {
		a.warnf("its manifest %s is not imported, since its %s does not list it", d, ocispec.ImageIndexFile)
	}
	maps.Copy(a.used, setOf(reach(slices.Collect(maps.Keys(a.manifests)), a.parts)))

	_, fromDocker := a.lists[savedManifest]
	rest := slices.DeleteFunc(slices.Collect(maps.Keys(a.unread)), bookkeeping.MatchString)
	for name, blob := range a.blobs {
		oldMetadata := fromDocker && blob.isJSON && blobDigest(name) != "" // Docker 25 and later write one for each layer
		if !a.used[blob.Digest] && !oldMetadata {
			rest = append(rest, name)
		}
	}
	slices.Sort(rest)
	for i, name := range rest {
		rest[i] = fmt.Sprintf("%.100q", name)
	}
	if len(rest) > 0 {
		a.warnf("what belongs to no image in it is not imported: %s", problem.List(rest))
	}
}
