package push

import (
	"context"
	"path"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

type outcomes = map[*graph.Node]*destination.Outcome

// subject returns what a report calls a root.
func (j *job) subject(root *graph.Root) string {
	if n := root.To; n != nil && root.Tag != "" && (n.Archive != nil || n.Record.Chart != nil) {
		return report.ChartSubject(path.Base(root.Repo), naming.Version(root.Tag))
	}
	return "image " + j.image(root)
}

func (j *job) image(root *graph.Root) string {
	return j.cfg.Names().Image(root.Repo, root.Tag, root.Digest).String()
}

func (j *job) reportOutcomes(ctx context.Context, c content, g *graph.Graph, outs outcomes) {
	for _, out := range outs {
		j.result.Sent += out.Sent
		j.result.Moved = append(j.result.Moved, out.Moved...)
	}
	for _, root := range g.Roots {
		root.Subject = j.subject(root)
		if err := root.Fault(); err != nil {
			j.Fail(root.Subject, explain(err))
			continue
		}
		result := j.reportParts(root, outs)
		j.warnOfGaps(root)
		j.warnOfUnlisted(root)
		j.reportReplacement(ctx, c, root, outs[root.To])
		switch n := root.To; {
		case n.Attachment(), slices.Contains(outs[n].Kept, root.Tag):
		case n.Archive != nil && root.Tag != "":
			j.reportChart(root, result)
		default:
			j.Image(report.Image{Image: j.image(root), Digest: n.Digest, Result: result})
		}
	}
}

// explain adds the remedy to the error for something that the store lacks. The error for what a bundle lacks has its
// own.
func explain(err error) error {
	if p := problem.Of(err); store.Lost(err) && p.Remedy == "" {
		return p.Fix("run atoll verify, and sync or import it again")
	}
	return err
}

// reportParts reports the warnings and failures of a root's platforms and signatures, and returns their sum.
func (j *job) reportParts(root *graph.Root, outs outcomes) report.Result {
	result := report.Result{Size: root.To.TotalSize(), NeededBy: []string{}, Signers: root.To.Signers}
	for _, part := range root.To.Parts() {
		out := outs[part.Node]
		result.New = result.New || out.New
		result.Fetched += out.Sent
		for _, err := range out.Warnings {
			j.Warn(root.Subject, err)
		}
		for _, err := range out.Failures {
			j.Fail(root.Subject, err)
		}
	}
	return result
}

// warnOfGaps warns of what went without a part, or without something that it needs.
func (j *job) warnOfGaps(root *graph.Root) {
	for _, gap := range root.Gaps() {
		foreign := problem.KindOf(gap.Err) == problem.ForeignLayer
		if foreign && len(gap.Path) == 0 || root.Unselected && gap.Fetchable() {
			j.Warn(root.Subject, gap.Problem().About(""))
		}
	}
}

// warnOfUnlisted warns of what a chart needs and its bundle does not name. No verify follows a push, as it does an import.
func (j *job) warnOfUnlisted(root *graph.Root) {
	needs := slices.DeleteFunc(slices.Clone(root.To.Edges), func(e *graph.Edge) bool {
		return e.Kind != graph.NestedChart && (e.Kind != graph.Dependency || e.Dependency.Missing)
	})
	for _, e := range append(needs, root.Images...) {
		if e.To != nil || e.Err != nil || e.Excused() {
			continue
		}
		warning := problem.New("", "%s is not in the bundle", e)
		if e.Image != nil && e.Image.Gap != nil {
			warning = problem.New("", "%s is not in the bundle: %s", e, e.Image.Gap.Text)
		}
		j.Warn(root.Subject, warning)
	}
}

func (j *job) reportChart(root *graph.Root, result report.Result) {
	hasVersion := slices.ContainsFunc(root.To.Tags, func(tag store.Tag) bool { return naming.FullVersion(tag.Name) })
	if hasVersion && !naming.FullVersion(root.Tag) {
		return // such as latest
	}
	chart := report.ChartOf(root.To)
	chart.Version = naming.Version(root.Tag)
	chart.Result = result
	j.Chart(chart)
}

// reportReplacement reports a root that has another digest at the registry: a rewritten chart, or a trimmed index.
func (j *job) reportReplacement(ctx context.Context, c content, root *graph.Root, out *destination.Outcome) {
	n := root.To
	if out.Replacement == "" {
		return
	}
	there := naming.Image{Host: j.opts.To.Host, Path: j.opts.To.Repository(root.Repo), Tag: root.Tag}
	if root.Tag == "" {
		there.Digest = out.Replacement
	}
	move := destination.Move{Name: there.String(), From: n.Digest, To: out.Replacement}
	if n.Archive != nil {
		j.result.Rewritten = append(j.result.Rewritten, move)
		return
	}
	j.result.Trimmed = append(j.result.Trimmed, move)
	const refused = "the registry refuses its index, which lists platforms that are not stored"
	if c.pinned(ctx, n) {
		j.Fail(root.Subject, problem.New(problem.Failed, "it is wanted by its digest, but "+refused).Fix(destination.SparseRemedy))
		return
	}
	j.Warn(root.Subject, problem.New("", "%s, so it has one without them and another digest; pins and signatures of the old digest do not hold there, and those of each platform do", refused).
		Fix(destination.SparseRemedy))
}
