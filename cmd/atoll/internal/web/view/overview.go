package view

import (
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
)

const (
	shownMisses = 20
	shownRecent = 5
)

// Overview answers "Is it healthy?".
type Overview struct {
	// Verification is that of the whole store, whose failures are among the errors.
	Verification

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

	// Quotas are the pulls that upstreams last said are left.
	Quotas    []mirror.Quota `json:"quotas"`
	SizeLimit *SizeLimit     `json:"sizeLimit,omitempty"`

	// Wanted is what clients have missed, and Recent the charts last stored.
	Wanted Some[airgap.Miss] `json:"wanted"`
	Recent []ChartSummary    `json:"recent"`
}

// Sync is the state of the schedule.
type Sync struct {
	Running *sync.Progress `json:"progress"` // nil unless a sync is running
	Last    *LastSync      `json:"last"`     // nil if there has been none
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
//
// Charts and Images count repositories, and Versions and Tags what those hold.
type Counts struct {
	Charts   int `json:"charts"`
	Versions int `json:"versions"`
	Images   int `json:"images"`
	Tags     int `json:"tags"`
	Files    int `json:"files"`
	// Signed counts the names under a signatures rule.
	Signed int `json:"signed"`
}

// SizeLimit is gc.maxSize, beside the size that the last collection left.
type SizeLimit struct {
	MaxSize  int64     `json:"maxSize"`
	Size     int64     `json:"size"`
	Measured time.Time `json:"measuredAt,omitzero"`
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
	o := &Overview{
		LeaderDown: status.Replica != nil && status.Replica.Problem != "",
		Offline:    status.Offline,
		Sync:       syncOf(status.Sync),
		Disk:       status.Disk,
		Bucket:     status.Storage,
		Counts:     countsOf(status),
		Quotas:     status.Quotas,
		SizeLimit:  sizeLimitOf(v.cfg, status.GC),
		Wanted:     someOf(status.Wanted, shownMisses),
		Recent:     recent(repos),
	}
	// The check comes last, since it empties the caches that the rest is read from.
	check, state := verification(ctx, v, q, &v.verify, func(r *sync.Report) bool { return len(r.Failures) > 0 })
	o.Verification = state
	all := v.statusProblems(status)
	all = append(all, v.verifyProblems(ctx, check, all)...)
	failures := withSeverity(all, Error)
	warnings := withSeverity(all, Warning)
	o.Errors = len(failures)
	o.Warnings = len(warnings)
	shown := slices.Concat(failures, warnings, withSeverity(all, Note))
	if restricted(ctx) {
		shown = slices.Concat(summary(Error, o.Errors), summary(Warning, o.Warnings))
	}
	o.Problems = pageOf(q, filter(shown, func(p Problem) bool { return q.matches(p.Subject, p.Message) }), same)
	return o, nil
}

// Misses lists what clients asked an offline Atoll for and did not get, the latest first.
func (v *Views) Misses(ctx context.Context, q Query) (Page[airgap.Miss], error) {
	status, err := v.status(ctx)
	if err != nil {
		return Page[airgap.Miss]{}, err
	}
	return pageOf(q, filter(status.Wanted, func(miss airgap.Miss) bool { return q.matches(miss.Name) }), same), nil
}

func syncOf(state sync.State) Sync {
	s := Sync{Running: state.Progress, Next: state.Next}
	if last := state.Last; last != nil {
		s.Last = &LastSync{last.Started, last.Finished, len(last.Charts), len(last.Images), len(last.Files), len(last.Failures)}
	}
	return s
}

func sizeLimitOf(cfg *config.Config, gc sync.GCState) *SizeLimit {
	switch {
	case cfg.GC.MaxSize == 0:
		return nil
	case gc.Result == nil:
		return &SizeLimit{MaxSize: cfg.GC.MaxSize}
	default:
		return &SizeLimit{MaxSize: cfg.GC.MaxSize, Size: gc.Result.Size, Measured: gc.Finished}
	}
}

func countsOf(status *control.Status) Counts {
	counts := Counts{Charts: len(status.Charts), Images: len(status.Images), Files: len(status.Files), Signed: len(status.Signatures)}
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
