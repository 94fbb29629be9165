package sync

import (
	"time"

	"github.com/atoll/atoll/sync/report"
)

func (s *Scheduler) logStored(e report.Event) {
	if e.Kind == report.EventNew {
		s.log.Info("stored", "subject", e.Subject, "bytes", e.Total)
	}
}

func (s *Scheduler) logFailures(failures []report.Problem) {
	for _, p := range failures {
		s.log.Error("sync failure", "subject", p.Subject, "error", p.Message)
	}
}

func (s *Scheduler) logReport(result *Report, next time.Time) {
	for _, warning := range report.GroupRepeats(result.Warnings) {
		s.log.Warn("sync warning", "subject", warning.Subject, "warning", warning.Message, "count", warning.Count)
	}
	s.logFailures(result.Failures)
	s.log.Info("sync finished",
		"charts", len(result.Charts),
		"images", len(result.Images),
		"files", len(result.Files),
		"failures", len(result.Failures),
		"took", result.Finished.Sub(result.Started).Round(time.Millisecond),
		"next", next.Format(time.RFC3339),
	)
}
