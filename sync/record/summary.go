package record

import (
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/sync/report"
)

// Summary is a [Result] as --json prints it. Its lists are never nil.
type Summary struct {
	entries
	Complete bool             `json:"complete"`
	Removed  entries          `json:"removed"`
	Unshown  []chartVersion   `json:"unshown"`
	Warnings []report.Problem `json:"warnings"`
}

type entries struct {
	Charts    []chartEntry     `json:"charts"`
	Images    []imageEntry     `json:"images"`
	Files     []fileEntry      `json:"files"`
	Rehearsed []rehearsedEntry `json:"rehearsed"`
}

// chartEntry has Versions or a Digest.
type chartEntry struct {
	Repo       string        `json:"repo"`
	Name       string        `json:"name"`
	Versions   string        `json:"versions,omitempty"`
	Digest     digest.Digest `json:"digest,omitempty"`
	Images     string        `json:"images,omitempty"`
	SkipImages []string      `json:"skipImages,omitempty"`
	Comment    string        `json:"comment,omitempty"`
	Pulled     time.Time     `json:"pulled"`
}

type imageEntry struct {
	Image   string    `json:"image"`
	Comment string    `json:"comment,omitempty"`
	Pulled  time.Time `json:"pulled"`
}

type fileEntry struct {
	URL     string    `json:"url"`
	Comment string    `json:"comment,omitempty"`
	Pulled  time.Time `json:"pulled"`
}

// rehearsedEntry is a chart's version, or else the Image of an operator in plain manifests.
type rehearsedEntry struct {
	Repo     string    `json:"repo,omitempty"`
	Name     string    `json:"name,omitempty"`
	Versions string    `json:"versions,omitempty"`
	Image    string    `json:"image,omitempty"`
	Pulled   time.Time `json:"pulled"`
}

// chartVersion has no Repo if the chart is local.
type chartVersion struct {
	Repo     string `json:"repo,omitempty"`
	Name     string `json:"name"`
	Versions string `json:"versions"`
}

// Summary gives each list of r its own type.
func (r *Result) Summary() Summary {
	return Summary{
		entries:  entriesOf(r.Added),
		Complete: r.Complete,
		Removed:  entriesOf(r.Removed),
		Unshown:  convert(r.Unshown, Entry.chartVersion),
		Warnings: r.Warnings,
	}
}

func entriesOf(l Lists) entries {
	return entries{
		Charts:    convert(l.Charts, Entry.chart),
		Images:    convert(l.Images, Entry.image),
		Files:     convert(l.Files, Entry.file),
		Rehearsed: convert(l.Rehearsed, Entry.rehearsed),
	}
}

func convert[T any](list []Entry, as func(Entry) T) []T {
	converted := make([]T, len(list))
	for i, e := range list {
		converted[i] = as(e)
	}
	return converted
}

func (e Entry) chart() chartEntry {
	return chartEntry{
		Repo:       e.Repo,
		Name:       e.Name,
		Versions:   e.Versions,
		Digest:     e.Digest,
		Images:     e.Images,
		SkipImages: e.SkipImages,
		Comment:    e.Comment,
		Pulled:     e.Pulled,
	}
}

func (e Entry) image() imageEntry {
	return imageEntry{Image: e.Image, Comment: e.Comment, Pulled: e.Pulled}
}

func (e Entry) file() fileEntry { return fileEntry{URL: e.URL, Comment: e.Comment, Pulled: e.Pulled} }

func (e Entry) rehearsed() rehearsedEntry {
	return rehearsedEntry{Repo: e.Repo, Name: e.Name, Versions: e.Versions, Image: e.Image, Pulled: e.Pulled}
}

func (e Entry) chartVersion() chartVersion {
	return chartVersion{Repo: e.Repo, Name: e.Name, Versions: e.Versions}
}
