package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// This file is the model: what installs need, worked out with no part of Atoll.

// selection is what the config outside asks for. It is never empty.
type selection struct {
	versions string   // of app; one of the keys of versionRules
	tags     []string // app has one entry for each of these values
	tool     bool
	solo     bool
}

// versionRules say which of some versions of app, oldest first, an entry selects.
var versionRules = map[string]func([]name) []name{
	"":        newest,
	">=1.0.0": func(charts []name) []name { return charts },
	"^1.0.0": func(charts []name) []name {
		return filter(charts, func(n name) bool { return strings.HasPrefix(n.tag, "1.") })
	},
}

func newest(charts []name) []name { return charts[max(0, len(charts)-1):] }

// apps returns those of some versions of app that are selected.
func (s selection) apps(among []name) []name {
	if len(s.tags) == 0 {
		return nil
	}
	return versionRules[s.versions](among)
}

// hasEntryFor reports whether the config has a chart in its charge, so that only a sync brings it.
func (s selection) hasEntryFor(chart name) bool {
	return chart.repo == appRepo && len(s.tags) > 0 || chart == toolChart && s.tool
}

func (s selection) yaml() string {
	var b strings.Builder
	if len(s.tags) > 0 || s.tool {
		b.WriteString("charts:\n")
	}
	for _, tag := range s.tags {
		fmt.Fprintf(&b, "  - repo: https://%s\n    name: app\n", chartHost)
		if s.versions != "" {
			fmt.Fprintf(&b, "    versions: %q\n", s.versions)
		}
		if tag != stableImage.tag {
			fmt.Fprintf(&b, "    values: [{tag: %s}]\n", tag)
		}
	}
	if s.tool {
		fmt.Fprintf(&b, "  - {repo: \"oci://%s/charts\", name: tool}\n", registryHost)
	}
	if s.solo {
		fmt.Fprintf(&b, "images: [%q]\n", soloImage)
	}
	return b.String()
}

// installs maps each chart or image that is wanted for its own sake to the images that it needs.
type installs map[name][]name

// imagesOf returns the images in a chart's own templates, where its value tag is each of tags.
func imagesOf(chart name, tags ...string) (images []name) {
	if chart == toolChart || chart == pushedChart || chart == appCharts[2] {
		images = append(images, baseImage)
	}
	if chart.repo != appRepo {
		return images
	}
	for _, tag := range tags {
		images = append(images, name{stableImage.repo, tag})
	}
	return append(images, helperImage)
}

// newestLib returns the version of app's dependency that Helm takes, or that it lacks.
func newestLib(v view) name {
	stored := v.among(libCharts)
	if len(stored) == 0 {
		return libCharts[0]
	}
	return stored[len(stored)-1]
}

// renderedImages returns the images of a chart with its dependency, as Helm takes that from v.
func renderedImages(v view, chart name, tags ...string) []name {
	images := imagesOf(chart, tags...)
	if lib := newestLib(v); chart.repo == appRepo && v.has(lib) {
		images = append(images, libImages[lib])
	}
	return images
}

// needs returns all that a client fetches for the installs.
func (in installs) needs(v view) []name {
	needed := map[name]bool{}
	for root, images := range in {
		needed[root] = true
		if !v.has(root) {
			continue
		}
		for _, image := range images {
			needed[image] = true
		}
		if root.repo == appRepo {
			needed[newestLib(v)] = true
		}
	}
	return filter(allNames, func(n name) bool { return needed[n] })
}

// gaps returns what the installs need and a client cannot fetch.
func (in installs) gaps(v view) []name {
	return filter(in.needs(v), func(n name) bool { return !v[n].complete })
}

// selected returns the installs that the config outside stands for.
func (q *sequence) selected() installs {
	v := q.outside.view
	known := filter(appCharts, func(n name) bool { return v.has(n) || slices.Contains(q.withheld, n) })
	charts := q.selection.apps(known)
	if len(charts) == 0 && len(q.selection.tags) > 0 {
		charts = appCharts[:1] // an entry that has nothing is a gap
	}
	in := installs{}
	for _, chart := range charts {
		in[chart] = filter(renderedImages(v, chart, q.selection.tags...), func(image name) bool {
			return image != helperImage || !q.helperDenied[chart] || v[image].complete
		})
	}
	if q.selection.tool {
		in[toolChart] = imagesOf(toolChart)
	}
	if q.selection.solo {
		in[soloImage] = nil
	}
	return in
}

// proved returns the installs that verify answers for at a site. Inside, a chart needs the images
// that were rendered outside. That is less than Helm needs if a newer dependency has come since.
func (q *sequence) proved(s *site) installs {
	if s == q.outside {
		return q.selected()
	}
	in := maps.Clone(q.importedBare)
	maps.Copy(in, q.imported)
	return in
}

// reachable returns what neither gc nor the removal of another name may take.
func (q *sequence) reachable(s *site) []name {
	pushed := installs{}
	for n := range s.pushed {
		pushed[n] = imagesOf(n)
	}
	names := slices.Concat(q.proved(s).needs(s.view), pushed.needs(s.view))
	if s == q.inside && len(s.view.among(libCharts)) > 1 { // either may be the one that was rendered
		names = filter(names, func(n name) bool { return n.repo != libRepo })
	}
	return names
}
