package sync

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// chartImages takes the images of each entry that selects the chart n, and puts what became
// of them in n's record. A dependency is never rendered alone, so it has none unless it is
// also wanted for its own sake.
func (p *pass) chartImages(ctx context.Context, n *graph.Node) (errs []error) {
	ref := sourceOf(n).Ref
	var renders []store.Needs
	for _, e := range p.Charts {
		if e.Name != ref.Name || e.Ref.Stored() != n.Repo || !slices.Contains(p.versionsOf(ctx, e), ref.Version) {
			continue
		}
		needs, err := e.Needs(ctx, p.session.Archives, p.session.Render, n)
		if err != nil {
			errs = append(errs, err)
		}
		renders = append(renders, needs)
	}
	needs := selection.Union(renders...)
	rendered := len(errs) == 0
	subject := report.ChartSubject(ref.Name, ref.Version)
	needs.Images = parallel.Map(len(needs.Images), needs.Images, func(image store.NeededImage) store.NeededImage {
		return selection.Take(image, func(wanted naming.Image) (*mirror.Image, error) {
			// A lock leaves out what the upstream lacks, and that is no fault for as long as it does.
			if _, unpinned := p.Lock.ImageDigest(wanted); (unpinned != nil || p.locks) && !image.Essential() {
				if err := cmp.Or(p.session.Exists(ctx, wanted, ref.Repo.Host()), unpinned); err != nil {
					return nil, err
				}
			}
			return p.image(ctx, wanted, ref.Repo.Host(), subject)
		})
	})
	for i, image := range needs.Images {
		if image.Gap == nil {
			continue
		}
		image.Gap = p.gapOf(ctx, n, image)
		needs.Images[i] = image
		if err := selection.GapOf(image); graph.Judge(image, image.Gap) == graph.Failure {
			errs = append(errs, err)
		} else {
			p.Warn(subject, err)
		}
	}
	if rendered {
		n.Record.Chart.Needs = needs
	}
	return errs
}

// gapOf returns what is known of an image that the chart n lacks. Some resolvers deny every name
// while the network is cut. So an unknown host means an absent image only if the chart's own
// upstream has answered, and if it has not, what that image's upstream said last still holds.
func (p *pass) gapOf(ctx context.Context, n *graph.Node, image store.NeededImage) *problem.Error {
	chart := sourceOf(n)
	if !chart.New && !chart.Reached && image.Gap.Kind == problem.Temporary {
		record, _ := p.session.Store().Manifests.Record(ctx, n.Repo, n.Digest) // with none, nothing was said
		return cmp.Or(record.Needs().Image(image.Image).Gap, image.Gap)
	}
	if mirror.UnknownHost(image.Gap) {
		return problem.New(problem.Absent, "%w", image.Gap)
	}
	return image.Gap
}

func (p *pass) configuredImage(ctx context.Context, image config.Image) {
	by := image.Position.String()
	fail := func(ref naming.Image, err error) {
		if value := problem.Of(err); value.Kind == problem.Absent && value.Remedy == "" {
			err = value.Fix("correct the entry under images, or remove it")
		}
		p.Fail("image "+ref.String(), err, by)
	}
	var tags []string
	refs, err := p.Lock.ImageRefs(image, func() (_ []string, err error) {
		tags, err = p.session.Tags(ctx, image.Ref, "")
		return tags, err
	})
	if len(refs) == 0 {
		fail(image.Ref, cmp.Or[error](err, problem.New("", "none of its %d tags matches %s", len(tags), image.Versions).
			Fix("a tag with a suffix, such as -alpine, needs a pattern under tags")))
	}
	parallel.Each(parallelItems, refs, func(ref naming.Image) {
		_, err := p.image(ctx, ref, "", by)
		if err != nil {
			fail(ref, err)
		}
		if ref != image.Ref {
			p.noteOutcome(p.session.Config().Names().Repository(ref), ref.Tag, err)
		}
	})
}

// image returns an error only if the image is not there complete. An upstream that fails
// while an earlier copy is complete is a failure of its own, and withholds no chart.
func (p *pass) image(ctx context.Context, ref naming.Image, namedBy, neededBy string) (*mirror.Image, error) {
	pin, err := p.Lock.ImageDigest(ref)
	if err != nil {
		return nil, err
	}
	subject := "image " + ref.String()
	progress := func(done, total int64) { p.Fetching(subject, done, total) }
	image, err := p.session.Image(ctx, mirror.ImageRequest{Ref: ref, Pin: pin, NamedBy: namedBy, Progress: progress})
	if image == nil {
		p.GaveUp(subject)
		return nil, err
	}
	if err != nil {
		p.Fail(subject, fmt.Errorf("the stored copy could not be checked: %w", err), neededBy)
	}
	for _, warning := range image.Warnings {
		p.notice(warning.Subject, warning.About(""))
	}
	p.Image(resultOf(image), neededBy)
	for _, listed := range image.Listed {
		p.Listed(resultOf(listed), ref.String())
	}
	return image, nil
}

func resultOf(image *mirror.Image) report.Image {
	return report.Image{Image: image.Ref.String(), Digest: image.Digest, Result: report.Result{New: image.New, Size: image.Size, Fetched: image.Fetched}}
}

// otherPlatforms spends what can be spared on the manifests that no wanted platform needs.
// It returns the images that still lack some.
func (p *pass) otherPlatforms(ctx context.Context) (deferred []string) {
	lacking, warnings := p.session.OtherPlatforms(ctx)
	for _, warning := range warnings {
		p.Warn(warning.Subject, warning.About(""))
	}
	for _, image := range lacking {
		deferred = append(deferred, image.String())
	}
	slices.Sort(deferred)
	return slices.Compact(deferred)
}
