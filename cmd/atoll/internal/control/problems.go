package control

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/report"
)

// unstoredWarningTime is how long after the last of them there is a warning.
const unstoredWarningTime = 24 * time.Hour

// Problems returns those of the last sync, with those of the last pushes, the storage, the unfinished imports, and the gaps that it did not tell of.
func (status *Status) Problems() (failures, warnings []report.Problem) {
	last := cmp.Or(status.Sync.Last, &sync.Report{})
	told := map[string]bool{}
	for _, p := range slices.Concat(last.Failures, last.Warnings) {
		told[p.Subject] = true
	}
	gaps := slices.DeleteFunc(slices.Clone(status.Gaps), func(gap report.Problem) bool { return told[gap.Subject] })
	notes := report.NewCollector(nil)
	sync.ReportDamage(notes, status.Damage)
	status.warnOfReserve(notes)
	status.warnOfWithheld(notes)
	if status.Scrub.Failure != "" {
		notes.Fail("scrub", errors.New(status.Scrub.Failure))
	}
	storage := notes.Report()
	failures = slices.Concat(storage.Failures, status.Unfinished, last.Failures)
	warnings = slices.Concat(storage.Warnings, last.Warnings, gaps)
	for _, state := range status.Push {
		failures = append(failures, ofPush(state.To, state.Failures)...)
		warnings = append(warnings, ofPush(state.To, state.Warnings)...)
	}
	return failures, warnings
}

func (status *Status) warnOfReserve(to *report.Collector) {
	disk := status.Disk
	state := fmt.Sprintf("%s is free, and its reserve is %s", humanize.Bytes(uint64(disk.Free)), humanize.Bytes(uint64(disk.Reserve)))
	remedy := problem.Of(store.ErrReserve).Remedy
	switch {
	case time.Since(status.Unstored.Last) < unstoredWarningTime:
		to.Warn("disk", problem.New(problem.Reserved, "%s, so pull-through has streamed %s without storing, the last %s; they will be missing offline",
			state, english.Plural(int(status.Unstored.Count), "file", ""), humanize.Time(status.Unstored.Last)).Fix("%s", remedy))
	case disk.Free < disk.Reserve && !status.Offline && status.Replica == nil:
		to.Warn("disk", problem.New(problem.Reserved, "%s, so pull-through streams without storing", state).Fix("%s", remedy))
	}
}

func (status *Status) warnOfWithheld(to *report.Collector) {
	for _, entry := range status.Signatures {
		if entry.Withheld != nil {
			to.Warn(entry.Name, fmt.Errorf("%w: %w", graph.ErrWithheld, entry.Withheld))
		}
	}
}

// ofPush tells a push's problems from a sync's, which have the same subjects.
func ofPush(to string, problems []report.Problem) []report.Problem {
	problems = slices.Clone(problems)
	for i, p := range problems {
		problems[i].Subject = "push to " + to
		if p.Subject != to {
			problems[i].Subject = "push of " + p.Subject + " to " + to
		}
	}
	return problems
}
