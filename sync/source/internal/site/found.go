package site

import (
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
)

// Found is what the sources name, in the order of its finding. The lists only grow.
type Found struct {
	Releases []*Release
	Images   []Image
	Files    []File
	// WantedFiles are those of Files that Atoll stores and serves.
	WantedFiles []WantedFile
	// Artifacts are the images that hold files, and the ranges of tags in recordings.
	Artifacts []NamedImage
	// Rehearsed is complete once the sources are open, before any release is read.
	Rehearsed config.Rehearsed

	// ExtraImagesUsed are the objects that their sources give extraImages.
	ExtraImagesUsed []ExtraImagesUse

	Unresolved, Warnings, Excused []Note
}

// ExtraImagesUse is the KIND/NAME of an object that has extraImages, and the entry of the source that gives them.
type ExtraImagesUse struct {
	Source config.Position
	Object string
}

// Image is an image that a source names outside any chart.
type Image struct {
	From config.Position
	mirror.FoundImage
	// NamedBy is the host of the remote content that names it, or "" if the user does.
	NamedBy string
	// Entry says whether the image is wanted: see [config.Source.Template].
	Entry config.Chart
	// Release is the chart that led to it, or nil.
	Release *Release
}

// NamedImage is an image or a selection of tags. NamedBy is the host of the remote content that names it, or "" if
// the user does.
type NamedImage struct {
	config.Image
	NamedBy string
}

// File is a plain file that a source names by URL.
type File struct {
	From config.Position
	URL  string
}
