package airgap

import (
	"errors"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/report"
)

// InboxState says what became of a file in the inbox.
type InboxState string

// A file that is waiting or has failed is tried again when it changes.
const (
	InboxWaiting   InboxState = "waiting"
	InboxImporting InboxState = "importing"
	InboxImported  InboxState = "imported"
	InboxFailed    InboxState = "failed"
)

// InboxFile is a file in the inbox, or the parts of one bundle.
type InboxFile struct {
	Name  string     `json:"name"`
	State InboxState `json:"state"`
	Since time.Time  `json:"since"`

	// Problems say why it waits or has failed.
	Problems []string `json:"problems,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
}

type inboxEntry struct {
	InboxFile
	Stamp inboxStamp `json:"stamp"`

	// tried is unset for what an earlier config, or an earlier process, could not import.
	tried     bool
	lacksBase bool // it was read to its end, and some of it was withheld
	retryAt   time.Time
}

// due reports whether a file that now has this stamp is worth reading.
func (e inboxEntry) due(stamp inboxStamp) bool {
	if e.State == InboxImported {
		return e.Stamp.Content != stamp.Content
	}
	return !e.tried || e.Stamp != stamp || !e.retryAt.IsZero() && time.Now().After(e.retryAt)
}

func (e *inboxEntry) setOutcome(result *Imported, err error) {
	e.State = InboxFailed
	e.Since = time.Now().UTC()
	e.tried = true
	if err != nil {
		e.Problems = []string{problem.Of(err).About("").Error()} // without the file's name
		if errors.Is(err, bundle.ErrIncomplete) {
			e.State = InboxWaiting
		} else if errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrUnavailable) {
			e.retryAt = time.Now().Add(fullDiskPause)
		}
		return
	}
	e.Problems = firstProblems(result.Failures)
	e.Warnings = firstProblems(result.Warnings)
	e.lacksBase = len(e.Problems) > 0
	if !e.lacksBase {
		e.State = InboxImported
	}
}

func firstProblems(problems []report.Problem) (texts []string) {
	for _, p := range problems[:min(len(problems), maxInboxProblems)] {
		texts = append(texts, p.String())
	}
	return texts
}
