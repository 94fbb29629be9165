package view

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

const (
	shownMisses = 20
	shownRecent = 5
)

// Overview answers "Is it healthy?".
type Overview struct {
	// Errors and Warnings count those of Problems, on all its pages.
	Errors   int           `json:"errors"`
	Warnings int           `json:"warnings"`
	Problems Page[Problem] `json:"problems"`

	// LeaderDown means that a replica answers, with what its leader last saved.
	LeaderDown bool `json:"leaderDown,omitempty"`

	Offline bool        `json:"offline"`
	Sync    Sync        `json:"sync"`
	Disk    store.Space `json:"disk"`
	Bucket  string      `json:"bucket,omitempty"` // holds the content, in place of the disk
	Counts  Counts      `json:"counts"`

	// Wanted is what clients have missed, and Recent the charts last stored.
	Wanted Some[airgap.Miss] `json:"wanted"`
	Recent []ChartSummary    `json:"recent"`
}

// Sync is the state of the schedule.
type Sync struct {
	Running *sync.Progress `json:"progress"`
	Last    *LastSync      `json:"last"`
	Next    time.Time      `json:"next,omitzero"`
}

// LastSync sums up a [sync.Report].
type LastSync struct {
	Started  time.Time `json:"started"`
	Finished time.Time `json:"finished"`
	Charts   int       `json:"charts"`
	Images   int       `json:"images"`
	Files    int       `json:"files"`
	Failures int       `json:"failures"`
}

// Counts say how much is stored.
type Counts struct {
	Charts   int `json:"charts"`
	Versions int `json:"versions"`
	Images   int `json:"images"`
	Tags     int `json:"tags"`
	Files    int `json:"files"`
}

// Severity ranks a [Problem].
type Severity string

// The severities, worst first.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
	Note    Severity = "note"
)

// Problem is something that a person should know of.
type Problem struct {
	Severity Severity `json:"severity"`
	Subject  string   `json:"subject"`
	Message  string   `json:"message"`
	Remedy   string   `json:"remedy,omitempty"`
	NeededBy []string `json:"neededBy,omitempty"`

	// Temporary means that it may pass without a person's help.
	Temporary bool `json:"temporary,omitempty"`
}

func problemOf(severity Severity, subject string, err error) Problem {
	p := problem.Of(err)
	return Problem{Severity: severity, Subject: subject, Message: p.Fix("").Error(), Remedy: p.Remedy}
}

func (v *Views) reported(failures, warnings []report.Problem) []Problem {
	problems := []Problem{}
	for i, from := range slices.Concat(failures, warnings) {
		p := Problem{Severity: Error, Subject: from.Subject, Message: from.Text(), Remedy: from.Remedy, Temporary: from.Temporary}
		if i >= len(failures) {
			p.Severity = Warning
		}
		for _, place := range from.NeededBy {
			p.NeededBy = append(p.NeededBy, v.local(place))
		}
		problems = append(problems, p)
	}
	return problems
}

// Overview describes the daemon. q pages and searches its problems.
func (v *Views) Overview(ctx context.Context, q Query) (*Overview, error) {
	repos, err := v.repositories(ctx)
	if err != nil {
		return nil, err
	}
	status, err := v.status(ctx)
	if err != nil {
		return nil, err
	}
	o := &Overview{Offline: status.Offline, Disk: status.Disk, Bucket: status.Storage, Counts: countsOf(status), Recent: recent(repos),
		Sync: Sync{Running: status.Sync.Progress, Next: status.Sync.Next}, Wanted: someOf(status.Wanted, shownMisses)}
	o.LeaderDown = status.Replica != nil && status.Replica.Problem != ""
	if last := status.Sync.Last; last != nil {
		o.Sync.Last = &LastSync{last.Started, last.Finished, len(last.Charts), len(last.Images), len(last.Files), len(last.Failures)}
	}
	all := v.problems(status)
	of := func(s Severity) []Problem { return filter(all, func(p Problem) bool { return p.Severity == s }) }
	o.Errors, o.Warnings = len(of(Error)), len(of(Warning))
	if restricted(ctx) {
		all = slices.Concat(summary(Error, o.Errors), summary(Warning, o.Warnings))
	}
	found := filter(slices.Concat(of(Error), of(Warning), of(Note)), func(p Problem) bool { return q.matches(p.Subject, p.Message) })
	o.Problems = pageOf(q, found, same)
	return o, nil
}

func (v *Views) problems(status *control.Status) (problems []Problem) {
	add := func(severity Severity, subject string, messages ...string) {
		for _, message := range messages {
			if message != "" {
				problems = append(problems, Problem{Severity: severity, Subject: subject, Message: message})
			}
		}
	}
	if status.Replica != nil {
		add(Error, "leader", status.Replica.Problem)
	}
	add(Error, "config", v.local(status.ConfigProblem))
	if status.Disk.Full() {
		problems = append(problems, problemOf(Error, "disk", store.ErrFull))
	} else if status.Disk.Low() {
		problems = append(problems, Problem{Severity: Warning, Subject: "disk", Message: "little of it is free", Remedy: "run atoll gc, set gc.maxSize, or enlarge the disk"})
	}
	add(Error, "gc", status.GC.Failure)
	for _, file := range status.Inbox {
		severity := Warning
		if file.State == airgap.InboxFailed {
			severity = Error
		}
		add(severity, "inbox "+file.Name, file.Problems...)
		add(Warning, "inbox "+file.Name, file.Warnings...)
	}
	for _, quota := range status.Quotas {
		add(Note, "quota", quota.String())
	}
	add(Note, "charts", status.Notes...)
	return append(problems, v.reported(status.Problems())...)
}

func countsOf(status *control.Status) Counts {
	counts := Counts{Charts: len(status.Charts), Images: len(status.Images), Files: len(status.Files)}
	for _, chart := range status.Charts {
		counts.Versions += len(chart.Versions)
	}
	for _, image := range status.Images {
		counts.Tags += len(image.Tags)
	}
	return counts
}

func recent(repos []store.Repository) []ChartSummary {
	repos = filter(repos, holdsCharts)
	slices.SortStableFunc(repos, func(a, b store.Repository) int { return b.Charts[0].Record.Stored.Compare(a.Charts[0].Record.Stored) })
	return pageOf(Query{Page: 1, Limit: shownRecent}, repos, summaryOf).Items
}
