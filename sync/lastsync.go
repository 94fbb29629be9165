package sync

import (
	"context"
	"errors"
	"time"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
)

// lastSyncState is where the store keeps a lastSync.
const lastSyncState = "sync"

type lastSync struct {
	Report
	Succeeded time.Time `json:"succeeded,omitzero"`
}

func (s *Scheduler) loadLastSync(ctx context.Context) error {
	var last lastSync
	lastErr := s.store.State.Load(ctx, lastSyncState, &last)
	synced, syncedErr := selection.LoadSynced(ctx, s.store)
	if err := unavailable(lastErr, syncedErr); err != nil {
		return err
	}
	s.setChosenCharts(synced.Charts)
	if lastErr == nil {
		s.setLastReport(&last.Report)
		s.update(func(state *State) { state.Succeeded = last.Succeeded })
	} else if !errors.Is(lastErr, store.ErrNotFound) {
		s.log.Warn("the last sync's report is lost", "error", lastErr)
	}
	return nil
}

// unavailable returns the first of errs which says that the bucket cannot be reached. State that is absent or
// damaged is worked out again. State that is only unreachable must not be taken for none, or it would be
// overwritten.
func unavailable(errs ...error) error {
	for _, err := range errs {
		if errors.Is(err, store.ErrUnavailable) {
			return err
		}
	}
	return nil
}

func (s *Scheduler) save(ctx context.Context, report *Report) {
	s.setLastReport(report)
	if err := s.store.State.Save(ctx, lastSyncState, lastSync{*report, s.State().Succeeded}); err != nil {
		s.log.Warn("the sync's report will not outlast a restart", "error", err)
	}
}

func (s *Scheduler) setLastReport(report *Report) {
	tags := map[tagName]bool{}
	for _, image := range report.Images {
		if ref, err := naming.ParseImage(image.Image); err == nil {
			tags[tagName{ref.Name(), ref.Tag}] = true
		}
	}
	for _, file := range report.Files {
		if name, err := naming.ParseFile(file.URL); err == nil {
			tags[tagName{name.Stored(), name.Tag()}] = true
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.state.Last = report
	s.tags = tags
	if len(report.Failures) == 0 {
		s.state.Succeeded = report.Finished
	}
}
