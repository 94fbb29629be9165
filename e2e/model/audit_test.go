package model

import (
	"context"

	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/registry/audit"
)

// checkAudit replays a site's audit log, which must give its tags, whatever kills came between.
func (q *sequence) checkAudit(s *site) {
	page, err := s.store.Audit.Read(context.Background(), audit.Query{})
	q.must(err)
	var log harness.AuditLog
	for _, l := range page.Lines {
		log.Lines = append(log.Lines, harness.AuditLine{Repo: l.Repo, Tag: l.Tag, Old: l.Old.String(), New: l.New.String(), Unconfirmed: l.Unconfirmed})
	}
	q.must(log.Explains(s.data()))
}
