// Package report holds what a sync, a verification, an export and an import tell of their work.
package report

import (
	"path"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Report is the outcome of one pass. Its lists are sorted, and never nil.
type Report struct {
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	DryRun   bool      `json:"dryRun,omitempty"`

	// Charts, Images and Files are those that are complete, or in a dry run would be.
	Charts []Chart `json:"charts"`
	Images []Image `json:"images"`
	Files  []File  `json:"files"`

	Failures []Problem `json:"failures"`
	Warnings []Problem `json:"warnings"`
	// Excused is what a verification passes because the config says to do without it.
	Excused []Problem `json:"excused,omitempty"`

	// Deferred holds the images that are complete but for the manifests of other platforms,
	// which a later sync gets when the upstream's limits allow it.
	Deferred []string `json:"deferred,omitempty"`
	// Quotas are those that upstreams had reported when a sync ended.
	Quotas []mirror.Quota `json:"quotas,omitempty"`
}

// Chart is one version of a chart.
type Chart struct {
	Repo    string        `json:"repo"` // "" for a chart that has no upstream
	Name    string        `json:"name"`
	Version string        `json:"version"`
	Stored  string        `json:"stored"` // its repository at Atoll
	Digest  digest.Digest `json:"digest"` // of the upstream's archive
	// Manifest is set for a chart from a registry.
	Manifest digest.Digest `json:"manifest,omitempty"`
	// VendoredFallback means that it was taken from a parent's charts/ folder.
	VendoredFallback bool `json:"standIn,omitempty"`
	Result
}

// ChartOf describes the chart of a node.
func ChartOf(n *graph.Node) Chart {
	c := Chart{
		Name:             path.Base(n.Repo),
		Version:          n.Version,
		Stored:           n.Repo,
		Digest:           n.Archive.Digest,
		VendoredFallback: n.Record.VendoredFallback(),
	}
	c.Size = n.Archive.Size
	c.Signers = n.Signers
	if n.Record.FromUpstream() {
		c.Repo = n.Record.Chart.Repository
	}
	if strings.HasPrefix(c.Repo, "oci://") && !c.VendoredFallback {
		c.Manifest = n.Digest
	}
	return c
}

// Subject returns what problems and events call the chart.
func (c Chart) Subject() string { return ChartSubject(c.Name, c.Version) }

// ChartSubject returns what problems and events call a chart. version may be "".
func ChartSubject(name, version string) string {
	return strings.TrimSpace("chart " + name + " " + version)
}

// Image is one image.
type Image struct {
	Image  string        `json:"image"`
	Digest digest.Digest `json:"digest"`
	// ListedBy holds the Carvel bundles that list it.
	ListedBy []string `json:"listedBy,omitempty"`
	Result
}

// File is one plain file.
type File struct {
	URL  string `json:"url"`  // with no login or query
	Path string `json:"path"` // at Atoll
	// Digest is that of its content. A dry run leaves out one that only a download would tell.
	Digest digest.Digest `json:"digest"`
	Result
}

// FileOf describes a stored plain file.
func FileOf(f store.File) File {
	return File{URL: f.Name.String(), Path: f.Name.Served(), Digest: f.Digest, Result: Result{Size: f.Size}}
}

// FileSubject returns what problems and events call a plain file.
func FileSubject(url string) string { return "file " + url }

// Result is what charts, images and files have in common.
type Result struct {
	New      bool     `json:"new"` // the store did not have it before
	Size     int64    `json:"size"`
	Fetched  int64    `json:"fetched"`  // the bytes that the store lacked
	NeededBy []string `json:"neededBy"` // the lines of the config or of a source, and the charts, that need it
	// Signers has one for each signatures rule that it is under.
	Signers []graph.Signer `json:"signers,omitempty"`
}

// IsNew returns New, for code that takes charts, images and files alike.
func (r Result) IsNew() bool { return r.New }

// Problem is a failure or a warning.
type Problem struct {
	Kind     problem.Kind `json:"kind,omitempty"`
	Subject  string       `json:"subject"` // "chart NAME VERSION", "image REFERENCE" or "file URL"
	Message  string       `json:"message"` // ends with the remedy, if there is one
	Remedy   string       `json:"remedy,omitempty"`
	NeededBy []string     `json:"neededBy,omitempty"`
	// Temporary means that it may pass without a person's help.
	Temporary bool `json:"temporary,omitempty"`
	// Reopens is when an upstream that has closed takes requests again.
	Reopens time.Time `json:"reopens,omitzero"`
	// Withheld means that the subject is not served because of it.
	Withheld bool `json:"withheld,omitempty"`
}

func (p Problem) String() string { return p.Subject + ": " + p.Message }

// Text returns the message without its remedy.
func (p Problem) Text() string { return strings.TrimSuffix(p.Message, "; "+p.Remedy) }

// Event reports the progress of running work.
type Event struct {
	Kind    EventKind `json:"kind"`
	Subject string    `json:"subject"`
	// Done and Total count the bytes being fetched.
	Done  int64 `json:"done,omitempty"`
	Total int64 `json:"total,omitempty"`
}

// EventKind says what an [Event] is about.
type EventKind string

// An image may be EventFetching many times, and then is one of the others.
const (
	EventFetching  EventKind = "fetching"
	EventNew       EventKind = "new"
	EventUnchanged EventKind = "unchanged"
	EventFailed    EventKind = "failed"
)
