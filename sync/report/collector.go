package report

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
)

// progressInterval is the least time between two EventFetching of one subject.
const progressInterval = 100 * time.Millisecond

// Collector gathers a report from many goroutines. What is added twice is listed once.
type Collector struct {
	started  time.Time
	progress func(Event)

	mu           sync.Mutex
	charts       map[string]*Chart
	images       map[string]*Image
	files        map[string]*File
	failures     map[string]*Problem
	warnings     map[string]*Problem
	excused      map[string]*Problem
	lastProgress map[string]time.Time
}

// NewCollector returns an empty Collector. If progress is set, it gets each event, one call at a time.
func NewCollector(progress func(Event)) *Collector {
	if progress == nil {
		progress = func(Event) {}
	}
	return &Collector{
		started:      time.Now().UTC(),
		progress:     progress,
		lastProgress: map[string]time.Time{},
		charts:       map[string]*Chart{},
		images:       map[string]*Image{},
		files:        map[string]*File{},
		failures:     map[string]*Problem{},
		warnings:     map[string]*Problem{},
		excused:      map[string]*Problem{},
	}
}

// Chart adds a complete chart.
func (c *Collector) Chart(chart Chart, neededBy ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := chart.Stored + ":" + chart.Version
	if c.charts[key] == nil {
		chart.NeededBy = []string{}
		c.charts[key] = &chart
		c.announce(chart.Subject(), chart.Result)
	}
	c.charts[key].NeededBy = union(c.charts[key].NeededBy, neededBy)
}

// Image adds a complete image.
func (c *Collector) Image(image Image, neededBy ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	known := c.images[image.Image]
	if known == nil {
		known = &Image{Image: image.Image, Digest: image.Digest, Result: image.Result}
		c.images[image.Image] = known
		c.announce("image "+image.Image, image.Result)
	}
	known.NeededBy = union(known.NeededBy, neededBy)
	known.ListedBy = union(known.ListedBy, image.ListedBy)
}

// File adds a plain file that is served.
func (c *Collector) File(file File, neededBy ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.files[file.Path] == nil {
		c.files[file.Path] = &file
		c.announce(FileSubject(file.URL), file.Result)
	}
	c.files[file.Path].NeededBy = union(c.files[file.Path].NeededBy, neededBy)
}

// Listed adds a complete image that the Carvel bundle at reference lists.
func (c *Collector) Listed(image Image, reference string) {
	image.ListedBy = []string{reference}
	c.Image(image, "bundle "+reference)
}

func (c *Collector) announce(subject string, result Result) {
	if result.New {
		c.progress(Event{Kind: EventNew, Subject: subject, Done: result.Fetched, Total: result.Fetched})
	} else {
		c.progress(Event{Kind: EventUnchanged, Subject: subject})
	}
}

// Fetching sends an event with the bytes of a subject that have arrived, at most once in progressInterval.
func (c *Collector) Fetching(subject string, done, total int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.lastProgress[subject]) >= progressInterval {
		c.lastProgress[subject] = time.Now()
		c.progress(Event{Kind: EventFetching, Subject: subject, Done: done, Total: total})
	}
}

// EndProgress sends the event that no more bytes will come of a subject, which ends its progress bar.
func (c *Collector) EndProgress(subject string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.progress(Event{Kind: EventFailed, Subject: subject})
}

// Fail adds a failure.
func (c *Collector) Fail(subject string, err error, neededBy ...string) {
	c.add(c.failures, subject, err, neededBy)
}

// HasTemporaryFailure reports whether a failure so far may pass by itself.
func (c *Collector) HasTemporaryFailure() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range c.failures {
		if p.Temporary {
			return true
		}
	}
	return false
}

// Warn adds a warning.
func (c *Collector) Warn(subject string, err error, neededBy ...string) {
	c.add(c.warnings, subject, err, neededBy)
}

// Excuse adds something that the user has said to do without.
func (c *Collector) Excuse(subject string, err error) { c.add(c.excused, subject, err, nil) }

// Gap adds a gap as a failure, a warning or an excuse, by its severity. p is its message.
func (c *Collector) Gap(gap graph.Gap, p *problem.Error) {
	switch gap.Severity {
	case graph.Failure:
		c.Fail(p.Subject, p.About(""), gap.Root.By)
	case graph.Warning:
		var lines []string
		if gap.Root.SourceImage() { // nothing else says which source names it
			lines = []string{gap.Root.By}
		}
		c.Warn(p.Subject, p.About(""), lines...)
	case graph.Excused:
		c.Excuse(p.Subject, p.About(""))
	}
}

func (c *Collector) add(problems map[string]*Problem, subject string, err error, neededBy []string) {
	value := problem.Of(err)
	p := &Problem{
		Kind:      value.Kind,
		Subject:   subject,
		Message:   err.Error(),
		Remedy:    value.Remedy,
		Temporary: mirror.Temporary(err),
		Reopens:   mirror.Reopens(err).UTC(),
		Withheld:  errors.Is(err, graph.ErrWithheld),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	p = cmp.Or(problems[p.String()], p)
	p.NeededBy = union(p.NeededBy, neededBy)
	problems[p.String()] = p
}

// Report returns what has been gathered so far.
func (c *Collector) Report() *Report {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &Report{
		Started:  c.started,
		Finished: time.Now().UTC(),
		Charts:   byKey(c.charts),
		Images:   byKey(c.images),
		Files:    byKey(c.files),
		Failures: byKey(c.failures),
		Warnings: byKey(c.warnings),
		Excused:  byKey(c.excused),
	}
}

func union(sorted, more []string) []string {
	for _, s := range more {
		if i, found := slices.BinarySearch(sorted, s); !found {
			sorted = slices.Insert(slices.Clip(sorted), i, s)
		}
	}
	return sorted
}

func byKey[V any](m map[string]*V) []V {
	values := make([]V, 0, len(m))
	for _, key := range slices.Sorted(maps.Keys(m)) {
		values = append(values, *m[key])
	}
	return values
}
