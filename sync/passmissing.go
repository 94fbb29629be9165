package sync

import (
	"cmp"
	"context"
	"fmt"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// missingImage is an image that could not be had, and that a source or a local chart names.
type missingImage struct {
	image store.NeededImage
	chart string // its subject, or "" if the source names the image itself
	by    string
	file  string // in which a source names it
}

func (p *pass) noteIfMissing(m missingImage) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.image.Gap != nil {
		p.missing = append(p.missing, m)
	}
}

// reportMissing reports the missing images, once it is known whether the network is up. It returns their gaps.
func (p *pass) reportMissing() map[string]*problem.Error {
	gaps := map[string]*problem.Error{}
	for _, m := range p.missing {
		image := m.image
		image.Gap = classifyGap(image.Gap, p.Synced.Gaps[image.Image], p.networkIsUp.Load())
		gaps[image.Image] = image.Gap
		subject := m.chart
		err := selection.GapOf(image)
		if m.chart == "" {
			subject = "image " + image.Image
			err = selection.WithSourceRemedy(image, image.Gap.About(""))
		}
		if graph.Judge(image, image.Gap) == graph.Failure {
			p.Fail(subject, err, m.by)
			p.files.noteFailure(m.file, fmt.Errorf("%s: %w", subject, err))
		} else {
			p.Warn(subject, err, m.by)
		}
	}
	return gaps
}

// classifyGap decides why an image is missing. Some resolvers deny every name while the network is cut. So an
// unknown host means an absent image only if another upstream has answered. If none has, what the image's upstream
// said earlier still holds.
func classifyGap(now, earlier *problem.Error, networkIsUp bool) *problem.Error {
	if !networkIsUp && now.Kind == problem.Temporary {
		return cmp.Or(earlier, now)
	}
	if mirror.UnknownHost(now) {
		return problem.New(problem.Absent, "%w", now)
	}
	return now
}

// gapOf returns why the chart n lacks an image, by what the upstream says now or said at an earlier sync.
func (p *pass) gapOf(ctx context.Context, n *graph.Node, image store.NeededImage) *problem.Error {
	chart := sourceOf(n)
	if chart.New || chart.Reached {
		return classifyGap(image.Gap, nil, true)
	}
	record, _ := p.session.Store().Manifests.Record(ctx, n.Repo, n.Digest) // with none, nothing was said
	return classifyGap(image.Gap, record.Needs().Image(image.Image).Gap, false)
}
