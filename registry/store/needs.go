package store

import (
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// Needs are the images that the renders of a chart call for, and what became of each.
type Needs struct {
	Images []NeededImage `json:"images,omitempty"`
	// Charts are those that the renders install in turn, as a HelmRelease does.
	Charts []Dependency `json:"charts,omitempty"`
	// Rendered means that Images is the whole list, even if it is empty.
	Rendered bool `json:"rendered,omitempty"`
	// NoImages means that the config says images: none.
	NoImages bool `json:"noImages,omitempty"`
	// Warnings are about the chart, its dependencies and its renders.
	Warnings []*problem.Error `json:"warnings,omitempty"`
}

// NeededImage is an image that a chart names.
type NeededImage struct {
	Image string `json:"image"`
	Kind  string `json:"kind"`
	From  string `json:"from"`
	// Guessed means that a part of its name was guessed, so there may be no such image.
	Guessed bool `json:"guessed,omitempty"`
	// Digest is set if the image was stored.
	Digest digest.Digest `json:"digest,omitempty"`
	// Test means that only the pods of helm test run it.
	Test bool `json:"test,omitempty"`
	// OnlyOn is set if the pods that name it, other than those of helm test, run only on some platforms.
	OnlyOn config.NodePlatforms `json:"onlyOn,omitempty"`
	// OtherPlatform means that the config's platforms have none of OnlyOn.
	OtherPlatform bool `json:"otherPlatform,omitempty"`
	// Local means that it is named by the address of the Atoll that it was pushed to.
	Local bool `json:"local,omitempty"`
	// Screened means that it was found by rules that tell a login from an image.
	Screened bool `json:"screened,omitempty"`

	// At most one of these says why it was not stored.
	Gap    *problem.Error `json:"gap,omitempty"`
	Excuse Excuse         `json:"excuse,omitempty"`
}

// Excuse is why a chart does without an image.
type Excuse string

// The excuses.
const (
	Skipped  Excuse = "skipped"  // skipImages says so
	Unneeded Excuse = "unneeded" // the chart's values do not turn it on
)

// Essential reports whether a pod of the install needs the image.
func (n NeededImage) Essential() bool {
	return n.Kind == "pod" && !n.Guessed && !n.Test && !n.OtherPlatform
}

// maybeSecret reports whether nothing shows that the name is an image's. Such a name lasts
// only until the next render, on both sides of an air gap, and so needs no withdrawal.
func (n NeededImage) maybeSecret() bool { return !n.Screened && n.Kind != "pod" && n.Digest == "" }

// Place returns the repository that holds the image, and the image's reference.
func (n NeededImage) Place() (repo string, ref naming.Image, err error) {
	ref, err = naming.ParseImage(n.Image)
	if n.Local {
		return ref.Path, ref, err
	}
	return ref.Name(), ref, err
}

// Known reports whether anyone has worked the needs out.
func (n Needs) Known() bool { return n.Rendered || n.NoImages || len(n.Images) > 0 }

// Image returns what is known of one image, or the zero value.
func (n Needs) Image(reference string) NeededImage {
	if i := n.index(reference); i >= 0 {
		return n.Images[i]
	}
	return NeededImage{}
}

func (n Needs) index(reference string) int {
	return slices.IndexFunc(n.Images, func(image NeededImage) bool { return image.Image == reference })
}

// Add returns the needs once a later import has added its own. An image that was stored
// for the chart stays needed, since the first exporter's site may run it. Of a gap, an
// excuse and the warnings, what the later import says counts.
func (n Needs) Add(later Needs) Needs {
	sum := later
	sum.Images = slices.Clone(n.Images)
	if later.Rendered || later.NoImages {
		sum.Images = slices.DeleteFunc(sum.Images, NeededImage.maybeSecret)
	} else {
		sum.Charts = n.Charts
	}
	for _, image := range later.Images {
		switch i := sum.index(image.Image); {
		case i < 0:
			sum.Images = append(sum.Images, image)
		case image.Digest != "" || sum.Images[i].Digest == "":
			sum.Images[i] = image
		}
	}
	return sum
}

// Replacing returns n in place of earlier. A gap that n no longer has stays listed as
// unneeded, so that the next bundle withdraws it on the other side too.
func (n Needs) Replacing(earlier Needs) Needs {
	n.Images = slices.Clone(n.Images)
	for _, image := range earlier.Images {
		if (image.Gap != nil || image.Excuse == Unneeded) && n.index(image.Image) < 0 && !image.maybeSecret() {
			n.Images = append(n.Images, NeededImage{Image: image.Image, Kind: image.Kind, From: image.From, Screened: image.Screened, Excuse: Unneeded})
		}
	}
	return n
}

// FindLocal marks the images that were pushed, which format 1 did not record.
// has reports whether a manifest is stored.
func (n Needs) FindLocal(has func(Ref) bool) Needs {
	n.Images = slices.Clone(n.Images)
	for i, image := range n.Images {
		repo, ref, err := image.Place()
		if err == nil && !has(Ref{repo, image.Digest}) && has(Ref{ref.Path, image.Digest}) {
			n.Images[i].Local = true
		}
	}
	return n
}
