package sync

import (
	"maps"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/mirror"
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
		Images: gather(parts, func(s Scanned) []ScannedImage { return s.Images }, func(i ScannedImage) string {
			return i.Image + " " + i.Versions + " " + i.From
		}),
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
