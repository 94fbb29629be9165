package selection

import (
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/source"
)

// Selection is what a config asks for. Charts, Images and Files grow as it is followed: see [Selection.Follow].
type Selection struct {
	Charts []*Entry
	Images []Image
	Files  []source.File
	Globs  []config.Chart
	Inputs []source.Input
	// Others are read beside Inputs, and select nothing: see [source.Input.Unlisted].
	Others []source.Input
	Lock   *Lock // nil if there is none
	// Withheld counts as offered, beside what is stored.
	Withheld Withheld
	// Synced is what the last sync made of the sources.
	Synced Synced
	// Rehearsed adds to what the recordings among Inputs list as rehearsed.
	Rehearsed config.Rehearsed

	// Only, if set, chooses among the entries and releases. What else the sources name is left out.
	Only func(*Entry) bool
	// Unread holds the places in the sources that could not be searched for what Only chooses.
	Unread []source.Note
	// Adjust, if set, changes each entry that no other chart installs, before it is used.
	Adjust func(*Entry)

	reading *source.Reading
	// rendered says which entry and version each release stands for.
	rendered map[*source.Release]install
	// taken counts what has been taken over of the reading's lists.
	taken struct{ images, artifacts, files int }
	// searched counts the Files that have been searched.
	searched int
	// skipped holds the sources' images that their entries excuse.
	skipped []source.Note
}

// Of returns the selection of cfg under the lock at lockFile, if that is not "".
func Of(cfg *config.Config, lockFile string) (*Selection, error) {
	sel := OfEntries(cfg)
	sel.Globs = cfg.ChartGlobs
	sel.Inputs = source.Inputs(cfg)
	var err error
	sel.Lock, err = ReadLock(lockFile)
	return sel, err
}

// OfEntries returns the charts, images and files that cfg names one by one.
func OfEntries(cfg *config.Config) *Selection {
	sel := &Selection{}
	for _, chart := range cfg.Charts {
		sel.Charts = append(sel.Charts, entryOf(cfg, chart))
	}
	for _, image := range cfg.Images {
		sel.Images = append(sel.Images, Image{Image: image, InConfig: true})
	}
	for _, file := range cfg.Files {
		sel.Files = append(sel.Files, source.File{File: file})
	}
	return sel
}

// Empty reports whether nothing is asked for.
func (sel *Selection) Empty() bool {
	return len(sel.Charts)+len(sel.Images)+len(sel.Files)+len(sel.Globs)+len(sel.Inputs) == 0 && sel.Lock == nil
}

// Image is an image, or a choice of tags, that is wanted for its own sake.
type Image struct {
	config.Image
	// InConfig means that it is an entry under images.
	InConfig bool
	// NamedBy is the host of the remote content that names it, or "" if the user does.
	NamedBy string
	// Need, if set, says how surely a source needs it. Otherwise nothing excuses its absence.
	Need *store.NeededImage
}
