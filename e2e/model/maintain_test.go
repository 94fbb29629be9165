package model

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/sync"
)

// These steps take content out of a store.

func (q *sequence) remove() bool {
	s := q.eitherSite()
	stored := s.view.among(allNames)
	if len(stored) == 0 {
		return false
	}
	target := pick(q, stored)
	if roots := filter(stored, func(n name) bool { return q.imported[n] != nil }); s == q.inside && len(roots) > 0 && q.oneIn(2) {
		target = pick(q, roots) // most other names are refused
	}
	opts := sync.RemoveOptions{Names: []string{target.String()}, Recursive: q.oneIn(2)}
	q.log("remove %s %s, recursive: %t", target, s, opts.Recursive)
	before := *s

	dryRun := opts
	dryRun.DryRun = true
	var planned *maintain.Removed
	var refusal error
	planning := countCalls(func(ctx context.Context) { planned, refusal = sync.Remove(ctx, s.mirror, dryRun) })
	if refusal != nil {
		q.log("  refused: %v", refusal)
		q.count("removal refused")
		if _, err := sync.Remove(context.Background(), s.mirror, opts); err == nil {
			q.fail("only the dry run was refused")
		}
		q.check(s)
		q.checkKept(before, s, stored)
		return true
	}

	q.forget(s, target)
	kept := q.reachable(s)
	if !opts.Recursive {
		kept = append(kept, filter(stored, func(n name) bool { return n != target })...)
	}
	for _, n := range stored {
		if s == q.inside && slices.Contains(planned.Names, n.String()) {
			delete(q.stayed, n)
		}
	}
	var err error
	remove := func(ctx context.Context) { _, err = sync.Remove(ctx, s.mirror, opts) }
	if q.perhapsKill(s, "remove", planning*9/10, planning+40, remove) {
		q.check(s)
		q.checkKept(before, s, kept)
		q.log("remove it again")
		remove(context.Background())
	}
	q.must(err)
	q.count("removed")
	q.check(s)
	q.checkKept(before, s, kept)
	for _, n := range s.view.among(allNames) {
		if n == target || slices.Contains(planned.Names, n.String()) {
			q.fail("%s was to be removed, and is still served", n)
		}
	}
	return true
}

// forget tells the model that a person no longer wants a name for its own sake.
func (q *sequence) forget(s *site, n name) {
	delete(s.pushed, n)
	if s == q.inside {
		delete(q.imported, n)
		delete(q.importedBare, n)
		delete(q.described, n)
		q.losses++
	}
}

func (q *sequence) collect() bool {
	s := q.eitherSite()
	if len(s.view) == 0 {
		return false
	}
	evicts := q.oneIn(2)
	q.log("gc %s, evicting: %t", s, evicts)
	before := *s
	kept := allNames
	s.cfg.GC.UnusedFor = 0
	if evicts {
		s.cfg.GC.UnusedFor = time.Nanosecond
	}
	if evicts && s == q.outside { // inside, nothing could be fetched again
		kept = q.reachable(s)
	}
	var result *maintain.Collected
	var err error
	planning := countCalls(func(ctx context.Context) { _, err = s.scheduler.Collect(ctx, s.mirror, true) })
	q.must(err)
	killed := q.perhapsKill(s, "gc", planning/2, planning+100, func(ctx context.Context) {
		result, err = s.scheduler.Collect(ctx, s.mirror, false)
	})
	q.check(s)
	q.checkKept(before, s, kept)
	if killed {
		return true
	}
	q.must(err)
	if !maps.Equal(before.view, s.view) {
		q.count("gc evicted")
	}
	if result.Blobs > 0 {
		q.count("gc took blobs")
	}
	return true
}

// collectByRule keeps one version of each name. The model takes the dry run's word for which roots
// go, and then holds the run to all that the others need.
func (q *sequence) collectByRule() bool {
	s := q.eitherSite()
	stored := s.view.among(allNames)
	if len(stored) == 0 {
		return false
	}
	q.log("gc %s by a keep rule", s)
	before := *s
	file := filepath.Join(s.dir, "keep.yaml")
	q.must(os.WriteFile(file, []byte(`gc: {keep: [{match: "**", versions: 1, untagged: 1ns}]}`), 0o666))
	ruled, err := config.Load(file)
	q.must(err)
	s.cfg.GC.UnusedFor = 0
	s.cfg.GC.Keep = ruled.GC.Keep
	defer func() { s.cfg.GC.Keep = nil }()

	var planned *maintain.Collected
	planning := countCalls(func(ctx context.Context) { planned, err = s.scheduler.Collect(ctx, s.mirror, true) })
	q.must(err)
	going := filter(stored, func(n name) bool {
		return slices.ContainsFunc(planned.Evicted, func(e maintain.Evicted) bool { return slices.Contains(e.Names, n.String()) })
	})
	for _, n := range going {
		q.log("  it gives up %s", n)
		q.count("a keep rule took a name " + s.label)
		if s == q.inside {
			q.forget(s, n)
			delete(q.stayed, n)
		}
	}
	if s == q.inside && len(planned.Evicted) > 0 {
		q.losses++
	}
	kept := slices.Concat(q.reachable(s), filter(stored, func(n name) bool { return !slices.Contains(going, n) }))
	collect := func(ctx context.Context) { _, err = s.scheduler.Collect(ctx, s.mirror, false) }
	if q.perhapsKill(s, "gc", planning*9/10, planning+60, collect) {
		collect(context.Background())
	}
	q.must(err)
	q.check(s)
	q.checkKept(before, s, kept)
	if left := s.view.among(going); len(left) > 0 {
		q.fail("%v was to go, and is still served", left)
	}
	return true
}

// checkKept fails if a step has changed one of names, or has made verify fail.
func (q *sequence) checkKept(before site, s *site, names []name) {
	for _, n := range names {
		if before.view[n].complete && before.view[n] != s.view[n] {
			q.fail("%s is reachable %s, but went from %+v to %+v", n, s, before.view[n], s.view[n])
		}
	}
	if before.passes() && !s.passes() {
		q.fail("verify passed %s before this step, and now fails: %v", s, s.verdict.Failures)
	}
}

func (q *sequence) damage() bool { return q.damageAt(q.eitherSite()) }

func (q *sequence) damageAt(s *site) bool {
	complete := filter(allNames, func(n name) bool { return s.view[n].complete })
	if len(complete) == 0 {
		return false
	}
	q.damageLayer(s, pick(q, complete))
	return true
}

// damageLayer loses one of a name's layers, or cuts it short, behind Atoll's back.
func (q *sequence) damageLayer(s *site, n name) {
	_, layers, _ := s.client.pullManifest(n.repo, n.tag)
	i := q.random.IntN(len(layers))
	if q.oneIn(2) {
		q.log("lose layer %d of %s %s", i, n, s)
		q.must(os.Remove(s.blobFile(layers[i])))
	} else {
		q.log("cut layer %d of %s short %s", i, n, s)
		q.must(os.Truncate(s.blobFile(layers[i]), 10))
	}
	s.damaged = true
	if s == q.inside {
		q.losses++
	} else {
		q.newsForSync = true
	}
	q.must(s.close()) // or the client would get the layer from memory
	q.open(s)
	q.check(s)
	if s.view[n].complete {
		q.fail("%s has lost a layer, but the client did not notice", n)
	}
}
