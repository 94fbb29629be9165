package destination

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// rewrittenForAnnotation has the destination that a chart's dependencies point at.
const rewrittenForAnnotation = "vnd.atoll.rewritten.for"

// commitChart gives a chart's tags to its rewritten copy, if it has one. The upstream's own
// bytes of a chart that is rewritten or signed go under original/ first, as they are at Atoll.
func (t *target) commitChart(ctx context.Context, n *graph.Node) error {
	out := t.outcomes[n]
	chart, err := readChart(ctx, n)
	if err != nil {
		return err
	}
	tags := t.chartTags(n, chart)
	repo := t.repositoryOf(n.Repo)
	variant, err := t.variant(ctx, repo, n, chart)
	if err != nil {
		return fmt.Errorf("rewriting it for %s: %w", t.to, err)
	}
	signed := chart.Provenance != "" || len(attachmentsOf(n)) > 0
	if variant != nil || signed && n.Record.FromUpstream() {
		if _, err := t.publish(ctx, t.originalsOf(n.Repo), n, tags, out); err != nil {
			return err
		}
	}
	if variant == nil {
		_, err := t.publish(ctx, repo, n, tags, out)
		return err
	}
	out.Replacement = variant.Digest
	return t.setTags(ctx, repo, variant, tags, out)
}

func readChart(ctx context.Context, n *graph.Node) (*store.Chart, error) {
	m, err := n.Source.Manifest(ctx, n.Digest)
	if err != nil {
		return nil, err
	}
	content, err := graph.ReadBlob(ctx, n.Source, m.ChartConfig(), store.MaxChartConfigSize)
	if err != nil {
		return nil, err
	}
	chart, err := store.ParseChart(m, content)
	if err != nil {
		return nil, err
	}
	chart.Repo = n.Repo
	chart.Record = n.Record
	return chart, nil
}

// chartTags adds 1.2.3 to v1.2.3, as Atoll's own tag list does, since Helm's ranges see only the first.
func (t *target) chartTags(n *graph.Node, chart *store.Chart) []store.Tag {
	tags := slices.Clone(n.Tags)
	for _, tag := range n.Tags {
		tagged := chart.Under(tag.Name)
		if tagged == nil || tagged.StrictTag() == "" || !naming.AnyVersion(tag.Name) {
			continue
		}
		tag.Name = tagged.StrictTag()
		sameName := func(known store.Tag) bool { return known.Name == tag.Name }
		if !t.tags[n.Repo+":"+tag.Name] && !slices.ContainsFunc(tags, sameName) {
			tags = append(tags, tag)
		}
	}
	for i := range tags {
		if n.Record.VendoredFallback() { // the registry may have its upstream's own
			tags[i].Rule = store.IfFree
		}
	}
	return tags
}

// variant returns the manifest of the chart's rewritten copy, whose blobs it has sent, or nil if the chart
// stays as it is. A copy is made once and then kept, since clients cache a chart by its name and version.
func (t *target) variant(ctx context.Context, repo repository, n *graph.Node, chart *store.Chart) (*store.Manifest, error) {
	out := t.outcomes[n]
	if !n.Record.Rewritten() || cmp.Or(chart.Under(n.Tags[0].Name), chart).Style(t.cfg) == config.StyleNone {
		return nil, nil
	}
	warnOfCapitals(n, out)
	made, err := repo.read(ctx, n.Tags[0].Name)
	if err != nil || made != nil && originalOf(made) == n.Digest && made.Annotations[rewrittenForAnnotation] == t.to.String() {
		return made, err
	}
	if err := t.rewriting.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer t.rewriting.Release(1)
	artifact, err := t.rewrite(ctx, n)
	if artifact == nil {
		return nil, err
	}
	made, _ = artifact.Manifest(ctx, artifact.Digest()) // it is in memory
	if had, err := repo.had(ctx, made.Digest); had || err != nil {
		return made, err
	}
	for _, blob := range made.Blobs() {
		if err := repo.putBlob(ctx, blob, t.opener(ctx, artifact, blob), out); err != nil {
			return nil, err
		}
	}
	return made, nil
}

func (t *target) rewrite(ctx context.Context, n *graph.Node) (*mirror.Artifact, error) {
	archive, err := graph.ReadBlob(ctx, n.Source, n.Archive.Descriptor, store.MaxChartSize)
	if err != nil {
		return nil, err
	}
	urlOf := func(folder string) string {
		name, _ := t.nameOf(folder)
		return "oci://" + path.Join(t.to.Host, name)
	}
	annotations := map[string]string{originalAnnotation: n.Digest.String(), rewrittenForAnnotation: t.to.String()}
	return mirror.RewriteFor(archive, n.Record.Chart, urlOf, annotations)
}

func warnOfCapitals(n *graph.Node, out *Outcome) {
	for _, d := range n.Record.Chart.Dependencies {
		if naming.Segment(d.Name) != d.Name {
			out.warn(problem.New("", "its dependency %s keeps its repository, since no oci:// URL can carry that name", d.Name).
				Fix("install the chart with its vendored copy, or serve it from Atoll"))
		}
	}
}
