package sync

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
)

// Report is the outcome of one walk. Its lists are sorted, and never nil.
type Report struct {
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	DryRun   bool      `json:"dryRun,omitempty"`

	// Charts and Images are those that are whole, or in a dry run would be.
	Charts []ChartResult `json:"charts"`
	Images []ImageResult `json:"images"`

	Failures []Problem `json:"failures"`
	Warnings []Problem `json:"warnings"`
}

// ChartResult is one version of a chart.
type ChartResult struct {
	Repo    string        `json:"repo"` // "" for a chart that only the store was asked for
	Name    string        `json:"name"`
	Version string        `json:"version"`
	Stored  string        `json:"stored"` // its repository at Atoll
	Digest  digest.Digest `json:"digest"` // of the upstream's archive

	// Manifest is set for a chart from a registry.
	Manifest digest.Digest `json:"manifest,omitempty"`

	// StandIn means that it is a parent's vendored copy.
	StandIn bool `json:"standIn,omitempty"`

	Result
}

// ImageResult is one image.
type ImageResult struct {
	Image  string        `json:"image"`
	Digest digest.Digest `json:"digest"`
	Result
}

// Result is what charts and images have in common.
type Result struct {
	New      bool     `json:"new"` // the store did not have it before
	Size     int64    `json:"size"`
	Fetched  int64    `json:"fetched"` // the bytes that the store lacked
	NeededBy []string `json:"neededBy"`
}

// Problem is a failure or a warning.
type Problem struct {
	Subject  string   `json:"subject"` // "chart NAME VERSION" or "image REFERENCE"
	Message  string   `json:"message"` // ends with the remedy, if there is one
	NeededBy []string `json:"neededBy,omitempty"`

	// Temporary means that it may pass without a person's help.
	Temporary bool `json:"temporary,omitempty"`

	// Withheld means that the subject is a chart which is not served because of it.
	Withheld bool `json:"withheld,omitempty"`
}

func (p Problem) String() string { return p.Subject + ": " + p.Message }

// Event is news of a running walk.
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

// progressInterval is the least time between two EventFetching of one image.
const progressInterval = 100 * time.Millisecond

// collector gathers a report from many goroutines. What is needed twice is told once.
type collector struct {
	started  time.Time
	progress func(Event)

	mu       sync.Mutex
	charts   map[string]*ChartResult
	images   map[string]*ImageResult
	failures map[string]*Problem
	warnings map[string]*Problem
	told     map[string]time.Time
}

func newCollector(progress func(Event)) *collector {
	if progress == nil {
		progress = func(Event) {}
	}
	return &collector{
		started: time.Now().UTC(), progress: progress, told: map[string]time.Time{},
		charts: map[string]*ChartResult{}, images: map[string]*ImageResult{}, failures: map[string]*Problem{}, warnings: map[string]*Problem{},
	}
}

func chartKey(ref mirror.ChartRef) string { return ref.Stored() + ":" + ref.Version }

func chartSubject(ref mirror.ChartRef) string {
	return strings.TrimSpace("chart " + ref.Name + " " + ref.Version)
}

func (c *collector) chart(chart *mirror.Chart, neededBy string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	ref := chart.Ref
	key := chartKey(ref)
	if c.charts[key] == nil {
		result := Result{New: chart.New, Size: chart.Size}
		if chart.New {
			result.Fetched = chart.Size
		}
		c.charts[key] = &ChartResult{
			Name: ref.Name, Version: ref.Version, Stored: ref.Stored(), Digest: chart.Digest,
			Manifest: chart.UpstreamManifest(), StandIn: chart.StandInFrom != "", Result: result,
		}
		if ref.HasUpstream() {
			c.charts[key].Repo = ref.Repo.String()
		}
		c.announce(chartSubject(ref), result)
	}
	c.charts[key].NeededBy = union(c.charts[key].NeededBy, []string{neededBy})
}

func (c *collector) image(image *mirror.Image, neededBy string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := image.Ref.String()
	if c.images[key] == nil {
		result := Result{New: image.New, Size: image.Size, Fetched: image.Fetched}
		c.images[key] = &ImageResult{Image: key, Digest: image.Digest, Result: result}
		c.announce("image "+key, result)
	}
	c.images[key].NeededBy = union(c.images[key].NeededBy, []string{neededBy})
}

func (c *collector) announce(subject string, result Result) {
	event := Event{Kind: EventUnchanged, Subject: subject}
	if result.New {
		event.Kind, event.Done, event.Total = EventNew, result.Fetched, result.Fetched
	}
	c.progress(event)
}

func (c *collector) fetching(subject string, done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.told[subject]) >= progressInterval {
		c.told[subject] = time.Now()
		c.progress(Event{Kind: EventFetching, Subject: subject, Done: done, Total: total})
	}
}

func (c *collector) gaveUp(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress(Event{Kind: EventFailed, Subject: subject})
}

func (c *collector) fail(subject string, err error, neededBy ...string) {
	c.note(c.failures, Problem{Subject: subject, Message: err.Error(), Temporary: mirror.Temporary(err), Withheld: errors.Is(err, errWithheld)}, neededBy)
}

func (c *collector) warn(subject string, messages ...string) {
	for _, message := range messages {
		c.note(c.warnings, Problem{Subject: subject, Message: message}, nil)
	}
}

func (c *collector) note(problems map[string]*Problem, p Problem, neededBy []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := p.String()
	problems[key] = cmp.Or(problems[key], &p)
	problems[key].NeededBy = union(problems[key].NeededBy, neededBy)
}

func (c *collector) hasImage(ref naming.Image) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.images[ref.String()] != nil
}

func (c *collector) hasChart(ref mirror.ChartRef) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.charts[chartKey(ref)] != nil
}

func (c *collector) empty() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.charts)+len(c.images)+len(c.failures) == 0
}

func (c *collector) failureCount() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.failures)
}

func (c *collector) report() *Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Report{
		Started: c.started, Finished: time.Now().UTC(),
		Charts: byKey(c.charts), Images: byKey(c.images), Failures: byKey(c.failures), Warnings: byKey(c.warnings),
	}
}

func union(sorted, more []string) []string {
	for _, s := range more {
		if i, found := slices.BinarySearch(sorted, s); !found {
			sorted = slices.Insert(sorted, i, s)
		}
	}
	return sorted
}

func byKey[V any](m map[string]*V) []V {
	values := []V{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, *m[key])
	}
	return values
}
