package sync

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// upstreamLookup fetches what the sources name elsewhere.
type upstreamLookup struct{ p *pass }

func (l upstreamLookup) Git(ctx context.Context, ref mirror.GitRef) (fs.FS, error) {
	l.p.remotes = append(l.p.remotes, selection.GitKey(ref))
	return l.p.session.Git(ctx, ref)
}

func (l upstreamLookup) Download(ctx context.Context, url, namedBy string) ([]byte, error) {
	l.p.remotes = append(l.p.remotes, selection.FileKey(url))
	return l.p.session.Download(ctx, url, namedBy)
}

// Artifact reads the very manifest that the pass stores.
func (l upstreamLookup) Artifact(ctx context.Context, image config.Image, mediaType, namedBy string) (fs.FS, error) {
	d, err := l.Digest(ctx, selection.Image{Image: image, NamedBy: namedBy})
	if err != nil {
		return nil, err
	}
	image.Ref.Digest = d
	files, _, err := l.p.session.Artifact(ctx, image.Ref, mediaType, namedBy)
	return files, err
}

func (l upstreamLookup) Digest(ctx context.Context, image selection.Image) (digest.Digest, error) {
	l.p.listHosts(selection.Round{Images: []selection.Image{image}})
	refs, err := l.p.imageRefs(ctx, image)
	if err != nil {
		return "", err
	}
	taken, err := l.p.syncImage(ctx, refs[0], image.NamedBy, image.Position.String())
	if err != nil {
		return "", err
	}
	return taken.Digest, nil
}

func (l upstreamLookup) ChartNames(ctx context.Context, glob config.Chart) ([]string, error) {
	cfg := l.p.session.Config()
	if l.p.Lock != nil {
		return selection.NewPlanner(l.p.session.Archives).Lookup(l.p.Selection).ChartNames(ctx, glob)
	}
	names, err := l.p.session.ChartNames(ctx, glob.Repo)
	return slices.DeleteFunc(names, func(name string) bool {
		if !glob.MatchesName(name) {
			return true
		}
		_, _, err := l.p.session.Versions(ctx, selection.Matched(cfg, glob, name).ChartName(), glob.Versions)
		return problem.KindOf(err) == problem.Absent
	}), err
}

// listHosts lets the hosts that the user's own files name be private, as the config's may.
func (p *pass) listHosts(round selection.Round) {
	for _, e := range round.Charts {
		if e.NamedBy == "" && e.Found != nil && e.Own == nil {
			p.session.ListHost(e.Repo.Host())
		}
	}
	for _, image := range round.Images {
		if image.NamedBy == "" {
			p.session.ListHost(image.Ref.Host)
		}
	}
}

// listImageHosts is listHosts for the images of the user's own chart, and for those whose
// host the user's source spells in a release's values or overlays.
func (p *pass) listImageHosts(e *selection.Entry, images []store.NeededImage) {
	if e.NamedBy != "" || e.Found == nil {
		return
	}
	texts := slices.Concat(e.Values, e.Rendering().Overlays)
	hosts := map[string]bool{}
	for _, image := range images {
		host, _, _ := strings.Cut(image.Image, "/")
		hosts[host] = true
	}
	for host := range hosts {
		spelled := regexp.MustCompile(`(^|[^\w.:-])` + regexp.QuoteMeta(host) + `($|[^\w.:-])`)
		if e.Own != nil || slices.ContainsFunc(texts, spelled.Match) {
			p.session.ListHost(host)
		}
	}
}

// syncOwnChart takes the dependencies and the images of a chart that is in no repository.
// It reports each failure but those of its images, and returns the first.
func (p *pass) syncOwnChart(ctx context.Context, e *selection.Entry) error {
	c, err := p.session.OwnChart(ctx, e.Own, e.NamedBy)
	if err != nil {
		p.Fail(e.By, err, e.By)
		return err
	}
	root := &graph.Root{By: e.By, Subject: report.ChartSubject(c.Ref.Name, c.Ref.Version)}
	g, errs, err := p.walk(ctx, root, c)
	if err != nil {
		return err
	}
	if len(errs) == 0 {
		if err := p.session.Copy(ctx, g); err != nil {
			return err
		}
		errs = failuresOf(root)
	}
	rendered := p.render(ctx, e, root.To)
	root.To.Record.Chart.Warnings = rendered.needs.Warnings
	p.reportCharts(root, e.By, len(errs) == 0)
	if rendered.err != nil {
		errs = append(errs, rendered.err)
	}
	for _, err := range errs {
		p.Fail(root.Subject, err, e.By)
	}
	images := selection.Union(rendered.needs).Images
	parallel.Each(len(images), images, func(image store.NeededImage) {
		p.noteIfMissing(missingImage{image: p.syncNeededImage(ctx, image, e.NamedBy, root.Subject, e.By), chart: root.Subject, by: e.By})
	})
	return cmp.Or(errs...)
}

// missingImage is one that a source or the user's own chart names.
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
