package airgap

import (
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

var errLacksListed = errors.New("it is left out, since it lacks an image")

// leaveOutIfLacking keeps back an unselected Carvel bundle that lacks an image. An import would withhold it, and fail.
func leaveOutIfLacking(root *graph.Root) {
	if !root.Unselected || !root.To.ListsImages() {
		return
	}
	gaps := root.Gaps()
	i := slices.IndexFunc(gaps, graph.Gap.Fetchable)
	if i >= 0 {
		root.Err = problem.New("", "%w: %s", errLacksListed, gaps[i].Problem().Text).Fix(selection.CarvelRemedy)
	}
}

// reportGaps reports the gaps of a root.
func (e *export) reportGaps(root *graph.Root) {
	n := root.To
	top := root.Subject == ""
	if top {
		root.Subject = "image " + nameOf(root.Repo, root.Tag, root.Digest)
		if n != nil && n.Archive != nil {
			root.Subject = report.ChartSubject(path.Base(n.Repo), cmp.Or(n.Version, root.Tag))
		} else if n != nil && n.FileURL() != "" {
			root.Subject = report.FileSubject(n.FileURL())
		}
	}
	if errors.Is(root.Err, errLacksListed) {
		e.Warn(root.Subject, problem.Of(root.Err))
		return
	}
	if root.Unselected && errors.Is(root.Fault(), graph.ErrUnverified) {
		e.Warn(root.Subject, problem.New("", "it is left out: %w", root.Fault()))
		return
	}
	if top && n != nil && n.Record.Origin == store.PulledThrough && errors.Is(root.Fault(), store.ErrNotFound) {
		e.Warn(root.Subject, problem.New("", "it is left out, since no client has pulled all of it").Fix("pull it, or add it to images"))
		return
	}
	for _, gap := range root.Gaps() {
		p := selection.Explain(gap)
		switch {
		case root.Unselected && gap.Severity == graph.Warning && gap.Lacking():
			p = problem.New("", "verify will fail on the other side: %w", gap.Problem().About("")).
				Fix("%s", howToSelect(root)).About(root.Subject)
		case root.Unselected && p.Kind == problem.ForeignLayer:
			gap.Severity = graph.Warning
		}
		e.Gap(gap, p)
	}
	if top && n != nil && n.File == nil && root.Fault() == nil {
		e.warnOfPlatforms(root)
	}
}

func howToSelect(root *graph.Root) string {
	if naming.FileTag(root.Tag) {
		return "add the file to files"
	}
	return "add the chart to charts"
}

// warnOfPlatforms warns of an image that lacks some of the config's platforms.
func (e *export) warnOfPlatforms(root *graph.Root) {
	images := root.To.Images()
	wanted := images
	if platforms := e.archives.Config().Platforms; len(platforms) > 0 {
		wanted = graph.RunOn(platforms, images)
	}
	if slices.ContainsFunc(wanted, func(p graph.Part) bool { return !p.Complete() }) {
		e.Warn(root.Subject, problem.New("", "it is stored only for %s", strings.Join(completePlatforms(images), ", ")).
			Fix("for its other platforms, add it to images"))
	}
}

func completePlatforms(images []graph.Part) (names []string) {
	for _, image := range images {
		if image.Complete() {
			names = append(names, image.PlatformName())
		}
	}
	return names
}
