package model

import (
	"context"
	"maps"
	"reflect"
	"time"

	"github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/sync/airgap"
)

// review is the dry run of an import, which must leave every file as it was.
func (q *sequence) review(opts airgap.ImportOptions) *airgap.Review {
	s := q.inside
	before := harness.Snapshot(q.t, s.data())
	importer, err := airgap.LoadImporter(context.Background(), s.store, nil)
	q.must(err)
	review, err := importer.Review(context.Background(), s.mirror, opts)
	q.must(err)
	if after := harness.Snapshot(q.t, s.data()); !maps.Equal(before, after) {
		maps.DeleteFunc(after, func(path, state string) bool { return before[path] == state })
		q.fail("the dry run of the import has deleted files, or changed %v", after)
	}
	return review
}

// checkReview holds a dry run to the import that followed it, to verify, and to what clients then get.
func (q *sequence) checkReview(review *airgap.Review, imported *airgap.Imported, before view) {
	s := q.inside
	if foretold, got := timeless(review.Imported), timeless(*imported); !reflect.DeepEqual(foretold, got) {
		q.fail("the dry run said\n%+v\nbut the import\n%+v", foretold, got)
	}
	if got := (&airgap.Verdict{Failures: s.verdict.Failures, Warnings: s.verdict.Warnings}); !reflect.DeepEqual(review.Verify, got) {
		q.fail("the dry run said that verify would find\n%+v\nbut it finds\n%+v", review.Verify, got)
	}
	for _, content := range review.Contents {
		q.count("reviewed as " + string(content.Change))
		for n, after := range s.view {
			if n.String() != content.Name || before[n].digest == "" {
				continue
			}
			if moved := before[n].digest != after.digest; moved != (content.Change == airgap.Moved) {
				q.fail("the dry run said %+v, but it went from %s to %s", content, before[n].digest, after.digest)
			}
		}
	}
}

func timeless(imported airgap.Imported) airgap.Imported {
	imported.Started = time.Time{}
	imported.Finished = time.Time{}
	imported.DryRun = false
	return imported
}
