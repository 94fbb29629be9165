package record

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
)

// Entry is one line of a recording. It has a Name, an Image or a URL.
type Entry struct {
	Repo     string        `json:"repo,omitempty"`
	Name     string        `json:"name,omitempty"`
	Versions string        `json:"versions,omitempty"`
	Digest   digest.Digest `json:"digest,omitempty"`
	// These let a chart sync whose default values do not render, or name images that do not exist.
	Images     string   `json:"images,omitempty"`
	SkipImages []string `json:"skipImages,omitempty"`

	Image string `json:"image,omitempty"`
	URL   string `json:"url,omitempty"`

	// Comment is for whoever reviews the file.
	Comment string `json:"comment,omitempty"`
	// Pulled is the last time, and is not written.
	Pulled time.Time `json:"pulled,omitzero"`
}

// Lists are the four lists of a recording.
type Lists struct {
	Charts    []Entry `json:"charts"`
	Images    []Entry `json:"images"`
	Files     []Entry `json:"files"`
	Rehearsed []Entry `json:"rehearsed"`
}

// The keys of the lists, in the order in which they are written.
const (
	chartsKey    = "charts"
	imagesKey    = "images"
	filesKey     = "files"
	rehearsedKey = "rehearsed"
)

var keys = []string{chartsKey, imagesKey, filesKey, rehearsedKey}

func (l *Lists) at(key string) *[]Entry {
	switch key {
	case chartsKey:
		return &l.Charts
	case imagesKey:
		return &l.Images
	case filesKey:
		return &l.Files
	default:
		return &l.Rehearsed
	}
}

func (l *Lists) add(key string, e Entry) {
	list := l.at(key)
	*list = append(*list, e)
}

// All returns the entries of one list after another.
func (l *Lists) All() []Entry { return slices.Concat(l.Charts, l.Images, l.Files, l.Rehearsed) }

// Len returns how many entries all the lists have.
func (l *Lists) Len() int { return len(l.All()) }

// key tells the entries of a list apart, and sorts them.
func (e Entry) key() string {
	return cmp.Or(e.Image, e.URL, strings.TrimSpace(strings.Join([]string{e.Repo, e.Name, e.Versions, e.Digest.String()}, " ")))
}

// keyIn tells the entries of all lists apart.
func (e Entry) keyIn(list string) string { return list + " " + e.key() }

// String returns the entry as YAML, with only what names it.
func (e Entry) String() string {
	e.Images = ""
	e.SkipImages = nil
	return e.yaml()
}

// line returns the entry as an item of a list.
func (e Entry) line() string {
	if e.Comment == "" {
		return "- " + e.yaml()
	}
	return "- " + e.yaml() + " # " + e.Comment
}

func (e Entry) yaml() string {
	if e.Name == "" {
		return scalar(cmp.Or(e.Image, e.URL))
	}
	var fields []string
	add := func(key, value string) {
		if value != "" {
			fields = append(fields, key+": "+scalar(value))
		}
	}
	add("repo", e.Repo)
	add("name", e.Name)
	add("versions", e.Versions)
	add("digest", e.Digest.String())
	add("images", e.Images)
	var skipped []string
	for _, image := range e.SkipImages {
		skipped = append(skipped, scalar(image))
	}
	if len(skipped) > 0 {
		fields = append(fields, "skipImages: ["+strings.Join(skipped, ", ")+"]")
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

var (
	plain    = regexp.MustCompile(`^[A-Za-z0-9]([\w./:@+%-]*\w)?$`)
	notAText = regexp.MustCompile(`(?i)^(\d+(\.\d+)?|null|true|false|yes|no|on|off|y|n)$`)
)

// scalar quotes what could be read as anything but this text. YAML's encoder would quote each URL.
func scalar(text string) string {
	if plain.MatchString(text) && !notAText.MatchString(text) {
		return text
	}
	return strconv.QuoteToASCII(text)
}
