package view

import (
	"cmp"
	"context"
	"slices"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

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

func withSeverity(problems []Problem, severity Severity) []Problem {
	return filter(problems, func(p Problem) bool { return p.Severity == severity })
}

func (v *Views) reported(failures, warnings []report.Problem) []Problem {
	problems := []Problem{}
	for i, from := range slices.Concat(failures, warnings) {
		p := Problem{Severity: Error, Subject: v.local(from.Subject), Message: from.Text(), Remedy: from.Remedy, Temporary: from.Temporary}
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

func (v *Views) statusProblems(status *control.Status) (problems []Problem) {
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
	add(Note, "charts", status.Notes...)
	return append(problems, v.reported(status.Problems())...)
}

// verifyProblems returns those of a check of the whole store, less what known has in a sync's words.
func (v *Views) verifyProblems(ctx context.Context, check outcome[*sync.Report], known []Problem) []Problem {
	if check.started.Before(v.lastSync().Finished) {
		return nil // the sync may have mended them
	}
	if check.err != nil {
		return []Problem{problemOf(Error, "atoll verify", check.err)}
	}
	result := cmp.Or(check.value, &sync.Report{})
	// A config that selects nothing is no fault of a daemon's.
	warnings := filter(result.Warnings, func(p report.Problem) bool { return p.Kind != problem.Misuse })
	if restricted(ctx) {
		warnings = nil // by their count, whoever pushes a chart could learn whether a hidden image that it names is stored
	}
	told := map[Severity]map[string]bool{Error: {}, Warning: {}, Note: {}}
	for _, p := range known {
		told[p.Severity][p.Subject] = true
	}
	return filter(v.reported(result.Failures, warnings), func(p Problem) bool { return !told[p.Severity][p.Subject] })
}
