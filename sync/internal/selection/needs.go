package selection

import (
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// onOtherPlatform reports whether no wanted platform runs the pods of a chart's image. If the config
// names none, an imported chart goes by its exporter's, for as long as the pods ask for the same nodes.
func onOtherPlatform(cfg *config.Config, chart store.Record, image store.NeededImage) bool {
	if len(cfg.Platforms) > 0 || chart.Origin != store.Imported {
		return image.OnlyOn.Excludes(cfg.Platforms)
	}
	recorded := chart.Needs().Image(image.Image)
	return recorded.OtherPlatform && slices.Equal(recorded.OnlyOn.Union(image.OnlyOn), recorded.OnlyOn)
}

// wantedHere returns the images that an exporter did without as another platform's, and that cfg's platforms run.
func wantedHere(cfg *config.Config, recorded store.Needs) (images []store.NeededImage) {
	if len(cfg.Platforms) == 0 {
		return nil
	}
	for _, image := range recorded.Images {
		if image.OtherPlatform && image.Gap != nil && !image.OnlyOn.Excludes(cfg.Platforms) {
			image.OtherPlatform = false
			images = append(images, image)
		}
	}
	return images
}

// Union returns what several renders of one chart need together, less the images that none
// turns on. An image that one of them needs is not excused by another.
func Union(all ...store.Needs) (sum store.Needs) {
	for _, needs := range all {
		sum.Rendered = sum.Rendered || needs.Rendered
		sum.NoImages = sum.NoImages || needs.NoImages
		for _, warning := range needs.Warnings {
			if !slices.ContainsFunc(sum.Warnings, func(w *problem.Error) bool { return w.Error() == warning.Error() }) {
				sum.Warnings = append(sum.Warnings, warning)
			}
		}
		for _, chart := range needs.Charts {
			if !slices.Contains(sum.Charts, chart) {
				sum.Charts = append(sum.Charts, chart)
			}
		}
		for _, image := range needs.Images {
			i := slices.IndexFunc(sum.Images, func(other store.NeededImage) bool { return other.Image == image.Image })
			switch {
			case image.Excuse == store.Unneeded:
			case i < 0:
				sum.Images = append(sum.Images, image)
			default:
				sum.Images[i] = mergeNeeds(sum.Images[i], image)
			}
		}
	}
	return sum
}

// mergeNeeds returns what two needs of one image add up to.
func mergeNeeds(first, second store.NeededImage) store.NeededImage {
	switch {
	case second.Excuse != "":
		return first
	case first.Excuse != "", second.Essential() && !first.Essential(), first.Guessed && !second.Guessed:
		return second
	case second.OtherPlatform && first.OtherPlatform:
		first.OnlyOn = first.OnlyOn.Union(second.OnlyOn)
		return first
	case second.OtherPlatform && !first.Essential():
		return second
	default:
		return first
	}
}

// FetchImage calls fetch for a needed image, unless that is excused. It returns the image with its digest, or with
// the gap that says why it has none.
func FetchImage(image store.NeededImage, fetch func(naming.Image) (*mirror.Image, error)) store.NeededImage {
	if image.Excuse != "" {
		return image
	}
	_, ref, err := image.Place()
	if err != nil {
		image.Gap = problem.New(problem.Absent, "%w", err)
		return image
	}
	stored, err := fetch(ref)
	switch {
	case err == nil:
		image.Digest = stored.Digest
	case image.Guessed && mirror.PrivateAddress(err): // the host may be no registry at all
		image.Gap = problem.New(problem.Denied, "%w", err)
	default:
		image.Gap = problem.Of(err)
	}
	return image
}
