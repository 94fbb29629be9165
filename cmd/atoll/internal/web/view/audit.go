package view

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/atoll/atoll/registry/audit"
)

// AuditLog is a part of the log, newest first. The route is only for admins, since it names users and their addresses.
type AuditLog struct {
	Items []audit.Line `json:"items"`
	// Older, if there are older lines, is the value of the parameter before that gives them.
	Older time.Time `json:"older,omitzero"`
	// CompleteSince is the time after which no line has gone.
	CompleteSince time.Time `json:"completeSince,omitzero"`
	// Damaged names the files in which lines could not be read.
	Damaged []string `json:"damaged,omitempty"`
}

// Audit returns the latest lines whose name, bundle or digest contains the search, as atoll audit does.
// The log can only be read forwards, so ever longer spans are tried until one has enough.
func (v *Views) Audit(ctx context.Context, q Query) (log *AuditLog, err error) {
	const day = 24 * time.Hour
	end := cmp.Or(q.before, time.Now())
	for _, start := range []time.Time{end.Add(-time.Minute), end.Add(-time.Hour), end.Add(-day), end.Add(-30 * day), {}} {
		log, err = v.auditAfter(ctx, q, start)
		if err != nil || !log.Older.IsZero() {
			break
		}
	}
	return log, err
}

func (v *Views) auditAfter(ctx context.Context, q Query, start time.Time) (*AuditLog, error) {
	log := &AuditLog{Items: []audit.Line{}}
	query := audit.Query{After: start, Text: q.text}
	for more := true; more; {
		page, err := v.store.Audit.Read(ctx, query)
		if err != nil {
			return nil, err
		}
		lines := filter(page.Lines, func(line audit.Line) bool { return q.before.IsZero() || line.Time.Before(q.before) })
		log.Items = append(log.Items, lines...)
		if excess := len(log.Items) - q.Limit; excess > 0 {
			log.Items = slices.Delete(log.Items, 0, excess)
			log.Older = log.Items[0].Time
		}
		log.CompleteSince = page.CompleteSince
		log.Damaged = append(log.Damaged, page.Damaged...)
		more = page.More && len(lines) == len(page.Lines)
		if more {
			query.After = lines[len(lines)-1].Time
		}
	}
	slices.Reverse(log.Items)
	log.Damaged = slices.Compact(slices.Sorted(slices.Values(log.Damaged)))
	return log, nil
}
