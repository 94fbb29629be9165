package sync

import (
	"bytes"
	"context"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/source"
)

// Scan returns what path names, or with none the config's sources and local charts. It needs
// no network and no store, so the only charts that it renders are the local ones.
func Scan(ctx context.Context, cfg *config.Config, path *Path) (*Scanned, error) {
	sel := &selection.Selection{}
	if path == nil {
		sel.Inputs = source.Inputs(cfg)
	} else {
		path.addTo(sel, cfg)
	}
	var parts []Scanned
	for round := range sel.Follow(ctx, cfg, nil) {
		scans := parallel.Map(runtime.GOMAXPROCS(0), round.Charts, func(e *selection.Entry) entryScan { return scanEntry(ctx, cfg, e) })
		for i, scan := range scans {
			if !round.Charts[i].Unlisted() {
				parts = append(parts, scan.Scanned)
			}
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
		s.Charts = append(s.Charts, ScannedChart{
			Repo:     declared.Repository,
			Name:     declared.Name,
			Versions: declared.Version,
			From:     e.By,
			Guessed:  need.Derived == mirror.Guessed,
		})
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
