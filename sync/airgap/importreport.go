package airgap

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// subject returns what a report calls an item under one of its tags. n may be nil.
func (j *importJob) subject(it *importItem, n *graph.Node, tag string) string {
	if it.isFile() {
		return report.FileSubject(it.fileURL())
	}
	if it.kind(n) == ChartContent {
		return report.ChartSubject(path.Base(it.Repo), naming.Version(tag))
	}
	image := j.archives.Config().Names().Image(it.Repo, tag, it.Digest).String()
	if n == nil || n.MediaType == "" {
		return image // nothing is left to tell its kind by
	}
	return "image " + image
}

func (j *importJob) reportFailure(source *fileSource, it *importItem, n *graph.Node, err error) {
	const baseRemedy = "import the earlier bundle first, or export again for a new inventory"
	switch {
	case !store.Lost(err):
	case it.assumed:
		err = problem.New("", "the bundle counts on it being here, and it is not: %w", err).Fix(baseRemedy)
	case source.record != nil:
		err = problem.New("", "%w, nor in the bundle", problem.Of(err).Fix("")).Fix(baseRemedy)
	default:
		err = problem.New("", "%w, nor in the file", problem.Of(err).Fix("")).Fix("pull the complete image, and save it again")
	}
	for _, tag := range it.tags() {
		j.Fail(j.subject(it, n, tag), err)
	}
}

func (j *importJob) reportServed(ctx context.Context, source *fileSource, it *importItem, n *graph.Node) {
	kept := map[string]bool{}
	for _, tag := range it.outcome.Tags {
		name := it.Repo + ":" + tag.Name
		subject := "tag " + name
		if it.isFile() {
			name = it.fileURL()
			subject = report.FileSubject(name)
		}
		if tag.Kept != nil {
			kept[tag.Name] = true
			j.Warn(subject, tag.Kept)
		} else if tag.Set && tag.Before != "" {
			from := j.store.Manifests.Shown(ctx, it.Repo, tag.Name, tag.Before)
			to := j.store.Manifests.Shown(ctx, it.Repo, tag.Name, it.outcome.Digest)
			j.moved = append(j.moved, MovedTag{Name: name, From: from, To: to})
		}
	}
	if it.outcome.Kept != nil {
		j.Warn(j.subject(it, n, it.version), it.outcome.Kept)
	}
	switch {
	case it.assumed && !it.outcome.New, n.Attachment(), source.uploads && len(kept) > 0:
	case it.file != nil:
		j.reportFile(it, *it.file)
	case n.Archive != nil:
		chart := report.ChartOf(n)
		chart.New = it.outcome.New
		chart.Digest = cmp.Or(it.outcome.Archive, chart.Digest)
		if source.uploads && it.outcome.Kept == nil {
			j.warnIfUnsigned(ctx, source, it, chart.Subject())
		}
		j.Chart(chart)
		if source.record == nil && len(it.Tags) == 0 {
			j.Warn(chart.Subject(), problem.New("", "it has no tag, so Helm finds it by its digest alone").
				Fix("to serve it as that version, import it with --name REPOSITORY:%s", it.version))
		}
	default:
		for _, tag := range slices.DeleteFunc(it.tags(), func(tag string) bool { return kept[tag] }) {
			j.reportImage(source, it, n, j.archives.Config().Names().Image(it.Repo, tag, it.Digest).String())
		}
	}
}

func (j *importJob) reportImage(source *fileSource, it *importItem, n *graph.Node, image string) {
	images := n.Images()
	if here := completePlatforms(images); source.record == nil && len(here) < len(images) {
		j.Warn("image "+image, fmt.Errorf("only %s is here, of the %d platforms in its index", strings.Join(here, " and "), len(images)))
	}
	result := report.Result{New: it.outcome.New, Size: n.TotalSize(), Signers: n.Signers}
	j.Image(report.Image{Image: image, Digest: it.Digest, Result: result}, j.opts.File)
}

func (j *importJob) reportFile(it *importItem, file store.File) {
	if slices.ContainsFunc(it.outcome.Tags, func(tag store.TagOutcome) bool { return tag.Kept != nil }) {
		return
	}
	result := report.FileOf(file)
	result.New = it.outcome.New
	j.File(result, j.opts.File)
}
