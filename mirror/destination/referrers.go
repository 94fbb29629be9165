package destination

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"
	"github.com/opencontainers/image-spec/specs-go"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

func isReferrersTag(tag store.Tag) bool { return naming.IsReferrersTag(tag.Name) }

// isReferrerList reports whether n is only an upstream's list of referrers. The destination needs its own, or none.
func isReferrerList(n *graph.Node) bool {
	return n.Index && n.Subject == "" && !n.HasOwnTag() && slices.ContainsFunc(n.Tags, isReferrersTag)
}

// attachmentsOf returns n's signatures and other referrers, each once.
func attachmentsOf(n *graph.Node) (attachments []*graph.Node) {
	for _, e := range n.Edges {
		if e.Kind != graph.Referrer || e.To == nil {
			continue
		}
		edges := []*graph.Edge{e}
		if isReferrerList(e.To) {
			edges = e.To.Children
		}
		for _, e := range edges {
			if e.To != nil && e.To != n && !slices.Contains(attachments, e.To) {
				attachments = append(attachments, e.To)
			}
		}
	}
	slices.SortFunc(attachments, func(a, b *graph.Node) int { return a.Compare(b.Ref) })
	return attachments
}

// attach gets subject's signatures and other referrers into repo, with theirs.
func (t *target) attach(ctx context.Context, repo repository, subject *graph.Node, out *Outcome) {
	var referrers []*graph.Node
	for _, n := range attachmentsOf(subject) {
		there := store.Ref{Repo: repo.name, Digest: n.Digest}
		if !t.attached[n] || slices.Contains(out.attached, there) {
			continue
		}
		out.attached = append(out.attached, there)
		_, err := t.publish(ctx, repo, n, n.Tags, out)
		if err != nil {
			out.Failures = append(out.Failures, fmt.Errorf("its signature or attestation %s: %w", n.Digest, err))
		} else if n.Subject != "" || len(n.Tags) == 0 {
			referrers = append(referrers, n)
		}
	}
	if err := t.list(ctx, repo, subject.Digest, referrers, out); err != nil {
		out.Failures = append(out.Failures, fmt.Errorf("the list of its referrers: %w", err))
	}
}

// list makes sure that clients find referrers: by the registry's API, or else under the fallback tag.
// See https://github.com/opencontainers/distribution-spec/blob/v1.1.1/spec.md#pushing-manifests-with-subject.
func (t *target) list(ctx context.Context, repo repository, subject digest.Digest, referrers []*graph.Node, out *Outcome) error {
	if len(referrers) == 0 {
		return nil
	}
	listed, err := repo.remote.Referrers(ctx, subject)
	if err != nil && !errors.Is(err, upstream.ErrUnsupported) {
		return failed(err)
	}
	if len(unlisted(referrers, listed)) == 0 || err == nil && t.opts.DryRun {
		return nil
	}
	tag := naming.ReferrersTag(subject)
	release, err := t.merging.Acquire(ctx, repo.reference(tag))
	if err != nil {
		return err
	}
	defer release()
	return repo.extendList(ctx, subject, referrers, out)
}

func unlisted(referrers []*graph.Node, listed []ocispec.Descriptor) []*graph.Node {
	return slices.DeleteFunc(slices.Clone(referrers), func(n *graph.Node) bool {
		return slices.ContainsFunc(listed, func(desc ocispec.Descriptor) bool { return desc.Digest == n.Digest })
	})
}

// extendList adds referrers to those under the fallback tag.
func (r repository) extendList(ctx context.Context, subject digest.Digest, referrers []*graph.Node, out *Outcome) error {
	tag := naming.ReferrersTag(subject)
	current, err := r.read(ctx, tag)
	if err != nil {
		return err
	}
	list := ocispec.Index{Versioned: specs.Versioned{SchemaVersion: 2}, MediaType: ocispec.MediaTypeImageIndex}
	exists := current != nil && current.Digest != subject // GitLab reads the tag as a digest
	if exists && !current.IsIndex() {
		return problem.New(problem.Failed, "%s is no index", r.reference(tag)).Fix("delete that tag there")
	}
	if exists {
		list.Manifests = slices.Clone(current.Children)
		list.Annotations = current.Annotations
	}
	missing := unlisted(referrers, list.Manifests)
	if len(missing) == 0 {
		return nil
	}
	for _, n := range missing {
		m, err := n.Source.Manifest(ctx, n.Digest)
		if err != nil {
			return err
		}
		list.Manifests = append(list.Manifests, m.Descriptor())
	}
	extended, err := encode(list)
	if err != nil {
		return err
	}
	return r.write(ctx, extended, tag, exists, out)
}
