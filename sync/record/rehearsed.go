package record

import (
	"slices"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// install is one version of a chart, as one entry renders it.
type install struct {
	Entry
	stored string // its repository, or "" for a local chart
	// podImages are spelled as [selected] spells them.
	podImages []string
	// warns means that it starts images which no render shows.
	warns bool
}

func installsOf(sel *selection.Selection, roots []*graph.Root) (installs []install) {
	stored := map[string]Entry{}
	var local []string
	for _, e := range sel.Charts {
		if e.Own == nil {
			stored[e.Ref.Stored()] = Entry{Repo: e.Repo.String(), Name: e.Name}
		} else {
			local = append(local, mirror.NameOf(e.Own))
		}
	}
	for _, root := range roots {
		in := install{Entry: stored[root.Repo], stored: root.Repo}
		in.Versions = root.Version
		if root.Found != nil {
			in.Versions = root.Found.Version
			in.Name = nameAmong(local, root)
		}
		if in.Name != "" && root.Image == nil {
			installs = append(installs, in.withNeedsOf(root))
		}
	}
	return installs
}

func nameAmong(local []string, root *graph.Root) string {
	for _, name := range local {
		if report.ChartSubject(name, root.Found.Version) == root.Subject {
			return name
		}
	}
	return ""
}

func (in install) withNeedsOf(root *graph.Root) install {
	in.warns = slices.ContainsFunc(root.Needs.Warnings, selection.IsUnrecorded)
	for _, image := range root.Needs.Images {
		if repo, _, err := image.Place(); err == nil && image.Essential() {
			in.podImages = append(in.podImages, nameOf(repo, image))
		}
	}
	return in
}

// addRehearsed sorts the charts that warn into those that the rehearsal installed, and the rest.
func (g *gathering) addRehearsed(installs []install) {
	users := map[string]map[string]bool{} // the charts of each image
	for _, in := range installs {
		for _, image := range in.podImages {
			if users[image] == nil {
				users[image] = map[string]bool{}
			}
			users[image][in.key()] = true
		}
	}
	installs = slices.DeleteFunc(installs, func(in install) bool { return !in.warns })
	for _, in := range installs {
		in.Pulled = g.lastPullOf(in, func(image string) bool { return len(users[image]) > 1 })
		if !in.Pulled.IsZero() {
			g.add(rehearsedKey, in.Entry)
		}
	}
	for _, in := range installs {
		isSame := func(e Entry) bool { return e.key() == in.key() }
		if !slices.ContainsFunc(g.Rehearsed, isSame) && !slices.ContainsFunc(g.Unshown, isSame) {
			g.Unshown = append(g.Unshown, in.Entry)
		}
	}
}

// lastPullOf returns when a client last pulled the chart or one of its pods' images. An image
// that other charts run too, such as busybox, counts only if the chart has none of its own.
func (g *gathering) lastPullOf(in install, isShared func(image string) bool) (last time.Time) {
	names := slices.DeleteFunc(slices.Clone(in.podImages), isShared)
	if len(names) == 0 {
		names = slices.Clone(in.podImages)
	}
	for _, name := range append(names, chartName(in.stored, in.Versions)) {
		if g.pulled[name].After(last) {
			last = g.pulled[name]
		}
	}
	return last
}
