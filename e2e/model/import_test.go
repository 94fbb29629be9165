package model

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

// importAny takes bundles in any order, and as often as it happens to.
func (q *sequence) importAny() bool {
	if len(q.bundles) == 0 {
		return false
	}
	b := pick(q, q.bundles)
	if len(q.bundles) == 1 && len(q.imported) > 0 && q.inside.passes() && !q.oneIn(4) {
		return false // it would have nothing to do
	}
	q.importBundle(b)
	return true
}

func (q *sequence) importBundle(b *bundle) {
	s := q.inside
	opts := airgap.ImportOptions{File: b.file, Force: q.oneIn(6)}
	q.log("import %s, force: %t", filepath.Base(b.file), opts.Force)
	before := *s
	q.noteBegun(b)
	review := q.review(opts)
	viewed := s.view
	var result *airgap.Imported
	var err error
	run := func(ctx context.Context) { result, err = airgap.Import(ctx, s.mirror.Archives, opts) }
	if q.perhapsKill(s, "import", 1, 800, run) {
		q.look(s)
		changed := !maps.Equal(before.view, s.view)
		if changed && s.passes() {
			q.fail("the import was killed when it had changed what is served, but verify passes")
		}
		begun := changed || before.passes() != s.passes()
		q.noteUnfinished(b, before.view, begun)
		q.checkVerdict(s)
		if q.oneIn(2) {
			return
		}
		q.log("import it again")
		review = q.review(opts)
		viewed = s.view
		run(context.Background())
	}
	q.must(err)
	q.look(s)
	q.checkReview(review, result, viewed)
	if len(result.Failures) > 0 {
		q.count("import withheld")
		q.log("  withheld: %v", result.Failures)
		if !b.delta || b.losses == q.losses {
			q.fail("the store has all that the bundle counts on, but the import failed")
		}
		if s.passes() {
			q.fail("the import withheld something, but verify passes")
		}
		q.noteUnfinished(b, before.view, true)
		q.checkVerdict(s)
		return
	}
	delete(q.unfinished, b)
	for n := range b.names {
		q.noteImported(b, n)
	}
	q.checkNames(b, opts.Force, result.Warnings)
	q.checkVerdict(s)
	q.checkAgreement(b, before)
}

// noteBegun drops what an import may overrule, even if it is killed.
func (q *sequence) noteBegun(b *bundle) {
	q.importedAll = q.importedAll || b.all
	for n := range b.names {
		delete(q.importedBare, n)
		if _, bare := b.bare[n]; !bare {
			q.described[n] = true
		}
	}
}

// noteImported adds a bundle's word on a name to that of earlier ones.
func (q *sequence) noteImported(b *bundle, n name) {
	if images, ok := b.installs[n]; ok {
		q.imported[n] = slices.Concat(q.imported[n], images)
	}
	if images, ok := b.bare[n]; ok && !q.described[n] {
		q.importedBare[n] = images
	}
}

// noteUnfinished follows an import that was killed or withheld something.
func (q *sequence) noteUnfinished(b *bundle, before view, begun bool) {
	v := q.inside.view
	q.unfinished[b] = true
	for n := range b.names {
		if v.has(n) && !before.has(n) {
			q.noteImported(b, n)
		}
		delete(q.stayed, n) // it may have been settled
		if v.has(n) {
			delete(q.awaited, n)
		} else if begun {
			q.awaited[n] = true
		}
	}
}

// checkNames follows an import with no failure: each name is served as it was outside, or
// else the import has said that its tag stayed.
func (q *sequence) checkNames(b *bundle, forced bool, warnings []report.Problem) {
	for _, n := range b.names.among(allNames) {
		want := b.names[n]
		got := q.inside.view[n]
		delete(q.awaited, n)
		delete(q.stayed, n)
		warned := warnsOf(warnings, "tag "+n.String())
		if got.digest != want.digest && warned && !forced {
			q.count("tag stayed")
			q.stayed[n] = true
		} else if got.digest != want.digest || !got.complete || want.signed && !got.signed {
			q.fail("the import passed, but %s is %+v inside, and was %+v outside", n, got, want)
		}
	}
}

// checkAgreement compares the verdicts of the two sides, unless the inside has a cause of its own.
func (q *sequence) checkAgreement(b *bundle, before site) {
	s := q.inside
	if b.all || len(q.unfinished) > 0 || len(q.stayed) > 0 {
		return
	}
	others := filter(s.view.among(allNames), func(n name) bool { return !b.names.has(n) && n != pushedImage })
	onlyThisBundle := len(others) == 0 && !q.importedAll
	if !s.passes() && (before.passes() || onlyThisBundle) {
		q.fail("verify passed outside, but fails inside: %v", s.verdict.Failures)
	}
	if !onlyThisBundle || slices.ContainsFunc(s.verdict.Warnings, func(p report.Problem) bool { return p.Kind == problem.Damaged }) {
		return
	}
	if b.warned == s.passesStrictly() {
		q.fail("verify warned outside: %t, but its warnings inside are %v", b.warned, s.verdict.Warnings)
	}
	q.count("sides agreed")
	if b.warned {
		q.count("sides agreed on a warning")
	}
}

func (q *sequence) abandon() bool {
	if len(q.unfinished) == 0 {
		return false
	}
	q.log("abandon the unfinished imports")
	_, err := airgap.Abandon(context.Background(), q.inside.store)
	q.must(err)
	clear(q.unfinished)
	clear(q.awaited)
	q.check(q.inside)
	return true
}
