package sync

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/source"
)

// Scanned is what some sources name. Its lists are sorted, and never nil. Each From is FILE:LINE.
type Scanned struct {
	Charts []ScannedChart `json:"charts"`
	Images []ScannedImage `json:"images"`
	Files  []ScannedFile  `json:"files"`

	Unresolved []Remark `json:"unresolved"`
	Warnings   []Remark `json:"warnings"`
	Excused    []Remark `json:"excused"`
}

// ScannedChart is a chart in a repository, spelled as an entry under charts.
type ScannedChart struct {
	Repo     string        `json:"repo"`
	Name     string        `json:"name"`
	Versions string        `json:"versions"` // "" for the newest
	Digest   digest.Digest `json:"digest"`
	From     string        `json:"from"`
	// Guessed means that a URL at Atoll names it, and that Repo may really begin with oci://.
	Guessed bool `json:"guessed,omitempty"`
}

// ScannedImage is an image. One that is [mirror.KindOptional] stands in a release's values,
// and only the render of its chart shows whether it is needed.
type ScannedImage struct {
	Image string      `json:"image"`
	Kind  mirror.Kind `json:"kind"`
	// Guessed means that a part of its name was guessed, so there may be no such image.
	Guessed bool `json:"guessed,omitempty"`
	// Versions is set if the newest tag in this range is meant.
	Versions string `json:"versions,omitempty"`
	From     string `json:"from"`
}

// ScannedFile is a file that is named by URL.
type ScannedFile struct {
	URL  string `json:"url"`
	From string `json:"from"`
}

// Remark is something to be said of a place in a source.
type Remark struct {
	From    string `json:"from"`
	Message string `json:"message"`
}

// Scan returns what path names, or with none the config's sources and local charts. It needs
// no network and no store, so the only charts that it renders are the local ones.
func Scan(ctx context.Context, cfg *config.Config, path *Path) (*Scanned, error) {
	sel := &selection.Selection{Inputs: source.Inputs(cfg)}
	if path != nil {
		sel.Inputs, _ = path.inputs(cfg)
	}
	var parts []Scanned
	for round := range sel.Follow(ctx, cfg, nil) {
		scans := parallel.Map(runtime.GOMAXPROCS(0), round.Charts, func(e *selection.Entry) entryScan { return scanEntry(ctx, cfg, e) })
		for i, scan := range scans {
			parts = append(parts, scan.Scanned)
			if scan.err != nil {
				round.Charts[i].Found.Unresolved(scan.err)
			}
		}
	}
	return mergeScans(append(parts, scanAllButCharts(sel))), context.Cause(ctx)
}

// entryScan is what one release names, and why there may be more.
type entryScan struct {
	Scanned
	err error
	// unrendered holds the values, if they are for a chart that is not at hand.
	unrendered [][]byte
}

func scanEntry(ctx context.Context, cfg *config.Config, e *selection.Entry) (s entryScan) {
	if e.Own == nil {
		s.Charts = []ScannedChart{{Repo: e.Repo.String(), Name: e.Name, Versions: e.Found.Version, Digest: e.Digest, From: e.By}}
		s.unrendered = e.Values
	} else {
		s = scanOwnChart(ctx, cfg, e)
	}
	for _, image := range mirror.ImagesInValues(s.unrendered, cfg.NamedHosts()) {
		named := slices.ContainsFunc(s.Images, func(other ScannedImage) bool { return other.Image == image.Image })
		if !named && source.CheckKnown("", image.Image) == nil && !mayReplace(e.Rendering().Overlays, image.Image) {
			s.Images = append(s.Images, ScannedImage{Image: image.Image, Kind: image.Kind, Guessed: image.Guessed, From: e.By})
		}
	}
	s.Images = slices.DeleteFunc(s.Images, func(image ScannedImage) bool { return e.Excuses(image.Image) })
	return s
}

// mayReplace reports whether any overlay names an image's repository.
func mayReplace(overlays [][]byte, image string) bool {
	ref, _ := naming.ParseImage(image) // a scan has found it
	name := []byte(strings.TrimPrefix(ref.Path, "library/"))
	return slices.ContainsFunc(overlays, func(overlay []byte) bool { return bytes.Contains(overlay, name) })
}

func scanOwnChart(ctx context.Context, cfg *config.Config, e *selection.Entry) (s entryScan) {
	needs, err := mirror.NeedsOf(cfg, e.Own)
	if err != nil {
		return entryScan{err: err}
	}
	for _, need := range needs {
		declared := need.Declared()
		s.Charts = append(s.Charts, ScannedChart{Repo: declared.Repository, Name: declared.Name, Versions: declared.Version, From: e.By, Guessed: need.Derived == mirror.Guessed})
	}
	if e.Images == config.ImagesNone {
		return s
	}
	found, err := mirror.Discover(ctx, e.Own, e.Rendering())
	lacksSome := slices.ContainsFunc(needs, func(need mirror.Need) bool { return !need.Vendored })
	if lacksSome {
		defaults, _ := mirror.DefaultValues(e.Own) // NeedsOf has read the archive
		s.unrendered = slices.Concat([][]byte{defaults}, e.Values)
	}
	switch {
	case err != nil && lacksSome:
		s.Warnings = []Remark{{From: e.By, Message: fmt.Sprintf("its images are not listed, since it does not render without its dependencies (%v)", err)}}
	case err != nil:
		s.err = err
	}
	found = e.Rendered("", found)
	for _, image := range found.Images {
		if image.Kind != mirror.KindOptional || lacksSome { // a dependency may turn it on
			s.Images = append(s.Images, ScannedImage{Image: image.Image, Kind: image.Kind, Guessed: image.Guessed, From: e.By})
		}
	}
	for _, warning := range found.Warnings {
		s.Warnings = append(s.Warnings, Remark{From: e.By, Message: warning})
	}
	return s
}

// scanAllButCharts returns all that is no chart.
func scanAllButCharts(sel *selection.Selection) (s Scanned) {
	for _, image := range sel.Images {
		scanned := ScannedImage{Image: image.Ref.String(), Kind: kindArtifact, From: image.Position.String()}
		if image.Need != nil {
			scanned.Kind = mirror.Kind(image.Need.Kind)
			scanned.Guessed = image.Need.Guessed
		} else if image.Ref.Reference() == "" {
			scanned.Versions = image.Versions.String()
		}
		s.Images = append(s.Images, scanned)
	}
	found := sel.Found()
	for _, file := range found.Files {
		s.Files = append(s.Files, ScannedFile{URL: file.URL, From: file.From.String()})
	}
	s.Unresolved = remarksOf(found.Unresolved)
	s.Warnings = remarksOf(found.Warnings)
	s.Excused = remarksOf(found.Excused)
	return s
}

// kindArtifact is that of an image which a controller fetches for its files.
const kindArtifact mirror.Kind = "artifact"

func remarksOf(notes []source.Note) (remarks []Remark) {
	for _, note := range notes {
		remarks = append(remarks, Remark{From: note.From.String(), Message: note.Err.Error()})
	}
	return remarks
}

func mergeScans(parts []Scanned) *Scanned {
	byPlace := func(r Remark) string { return r.From + " " + r.Message }
	return &Scanned{
		Charts: gather(parts, func(s Scanned) []ScannedChart { return s.Charts }, func(c ScannedChart) string {
			return strings.Join([]string{c.Repo, c.Name, c.Versions, c.Digest.String(), c.From}, " ")
		}),
		Images:     gather(parts, func(s Scanned) []ScannedImage { return s.Images }, func(i ScannedImage) string { return i.Image + " " + i.Versions + " " + i.From }),
		Files:      gather(parts, func(s Scanned) []ScannedFile { return s.Files }, func(f ScannedFile) string { return f.URL + " " + f.From }),
		Unresolved: gather(parts, func(s Scanned) []Remark { return s.Unresolved }, byPlace),
		Warnings:   gather(parts, func(s Scanned) []Remark { return s.Warnings }, byPlace),
		Excused:    gather(parts, func(s Scanned) []Remark { return s.Excused }, byPlace),
	}
}

// gather returns one list of all the parts, sorted by key and with one item for each key.
func gather[T any](parts []Scanned, list func(Scanned) []T, key func(T) string) []T {
	byKey := map[string]T{}
	for _, part := range slices.Backward(parts) {
		for _, item := range list(part) {
			byKey[key(item)] = item
		}
	}
	items := []T{}
	for _, k := range slices.Sorted(maps.Keys(byKey)) {
		items = append(items, byKey[k])
	}
	return items
}
