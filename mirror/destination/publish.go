package destination

import (
	"cmp"
	"context"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// originalAnnotation has the digest of the manifest that a rewritten chart or a trimmed index stands for.
const originalAnnotation = "vnd.atoll.original.digest"

// publish gets n into repo, then its signatures, and then its tags, so that no tag appears without them.
// The signatures do not come first as in the store, so that a registry can tie each to its subject.
func (t *target) publish(ctx context.Context, repo repository, n *graph.Node, tags []store.Tag, out *Outcome) (*store.Manifest, error) {
	m, err := t.prepare(ctx, repo, n, out)
	if err != nil {
		return nil, err
	}
	// Otherwise a tag brings it. Nexus can refuse a tag for a manifest that it has already.
	if len(tags) == 0 || len(attachmentsOf(n)) > 0 && !repo.mayMove(ctx, tags) {
		if err := repo.ensure(ctx, m, out); err != nil {
			return nil, err
		}
	}
	t.attach(ctx, repo, n, out)
	return m, t.setTags(ctx, repo, m, tags, out)
}

// mayMove reports whether a bundle would move one of tags. Their manifest must then not be there before
// them, or after a kill in between, movesBack would take it for an old one.
func (r repository) mayMove(ctx context.Context, tags []store.Tag) bool {
	return slices.ContainsFunc(tags, func(tag store.Tag) bool {
		if tag.Rule != store.IfLater || naming.AttachmentTag(tag.Name) {
			return false
		}
		current, _ := r.resolve(ctx, tag.Name) // setTag meets any error
		return current != ""
	})
}

// prepare gets all that n lists into repo, and returns the manifest that is to stand for n there.
// Most of that is done by now, unless n is a chart or a signature, and nothing is done twice.
func (t *target) prepare(ctx context.Context, repo repository, n *graph.Node, out *Outcome) (*store.Manifest, error) {
	m, err := n.Source.Manifest(ctx, n.Digest)
	if err != nil {
		return nil, err
	}
	children, err := t.placeChildren(ctx, repo, n, out)
	if err != nil {
		return nil, err
	}
	if had, err := repo.had(ctx, n.Digest); had || err != nil {
		return m, err
	}
	for _, blob := range n.Wanted() {
		if err := t.sendBlob(ctx, repo, n, blob.Descriptor, out); err != nil {
			return nil, err
		}
	}
	isAbsent := func(child ocispec.Descriptor) bool { return children[child.Digest].Digest != child.Digest }
	if slices.ContainsFunc(m.Children, isAbsent) {
		return repo.prepareSparse(ctx, m, n.Tags, children, out)
	}
	return m, nil
}

// placement has the manifest that stands for each child of an index that is there, by the child's digest.
type placement map[digest.Digest]ocispec.Descriptor

func (t *target) placeChildren(ctx context.Context, repo repository, n *graph.Node, out *Outcome) (placement, error) {
	children := placement{}
	for _, e := range n.Children {
		if !t.complete[e.To] {
			continue
		}
		m, err := t.prepare(ctx, repo, e.To, out)
		if err != nil {
			return nil, err
		}
		if err := repo.ensure(ctx, m, out); err != nil {
			return nil, err
		}
		children[e.Digest] = m.Descriptor()
	}
	return children, nil
}

func (t *target) setTags(ctx context.Context, repo repository, m *store.Manifest, tags []store.Tag, out *Outcome) (first error) {
	for _, tag := range tags {
		if isCosignList(tag.Name) {
			first = cmp.Or(first, t.mergeCosign(ctx, repo, m, tag.Name, out))
		} else {
			first = cmp.Or(first, repo.setTag(ctx, m, tag, out))
		}
	}
	return first
}

func (r repository) setTag(ctx context.Context, m *store.Manifest, tag store.Tag, out *Outcome) error {
	current, err := r.resolve(ctx, tag.Name)
	if current == m.Digest || err != nil {
		return err
	}
	if current == hidden {
		return r.setHiddenTag(ctx, m, tag, out)
	}
	if current == "" {
		return r.write(ctx, m, tag.Name, false, out)
	}
	if tag.Rule == store.IfFree {
		return nil
	}
	stays, err := r.movesBack(ctx, m, tag)
	if err != nil {
		return err
	}
	if stays {
		out.warn(problem.New("", "%s stays at %s, since the bundle's %s may be older", r.reference(tag.Name), current, m.Digest).Fix("to move it, push with --force"))
		out.Kept = append(out.Kept, tag.Name)
		return nil
	}
	if err := r.write(ctx, m, tag.Name, true, out); err != nil {
		return err
	}
	out.Moved = append(out.Moved, Move{Name: r.reference(tag.Name), From: current, To: m.Digest})
	return nil
}

// setHiddenTag is for a tag that is there, and that the registry lets nobody read.
func (r repository) setHiddenTag(ctx context.Context, m *store.Manifest, tag store.Tag, out *Outcome) error {
	had, err := r.had(ctx, m.Digest)
	switch {
	case err != nil || tag.Rule == store.IfFree:
		return err
	case had && tag.Rule == store.IfLater:
		out.warn(problem.New("", "%s stays as it is, since the registry's policy lets nobody read it", r.reference(tag.Name)).Fix("to set it, push with --force"))
		return nil
	}
	if err := r.write(ctx, m, tag.Name, true, out); err != nil || had {
		return err
	}
	out.Moved = append(out.Moved, Move{Name: r.reference(tag.Name), From: hidden, To: m.Digest})
	return nil
}

// movesBack is [store.IfLater] for a registry, which tells no history: m was there before,
// and the tag has since been set to something that its exporter does not know as earlier.
func (r repository) movesBack(ctx context.Context, m *store.Manifest, tag store.Tag) (bool, error) {
	if tag.Rule != store.IfLater {
		return false, nil
	}
	if had, err := r.had(ctx, m.Digest); !had || err != nil {
		return false, err
	}
	current, err := r.read(ctx, tag.Name)
	if current == nil || originalOf(current) == originalOf(m) {
		return false, err
	}
	return tag.History == nil || !slices.Contains(tag.History.Earlier, originalOf(current)), nil
}

func originalOf(m *store.Manifest) digest.Digest {
	return cmp.Or(digest.Digest(m.Annotations[originalAnnotation]), m.Digest)
}
