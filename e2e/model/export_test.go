package model

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/report"
)

// bundle is an exported file, with what the model says that it carries.
type bundle struct {
	file     string
	all      bool
	delta    bool
	installs installs
	// bare holds what was pushed or pulled through, with the images of a chart's own values.
	bare installs
	// names is what a client got outside for each name in it.
	names view
	// warned means that verify outside had a warning about the selection.
	warned bool
	// losses is the sequence's count when a delta's inventory was taken.
	losses int
}

func (q *sequence) export() bool {
	s := q.outside
	worthwhile := s.passes() && (q.newsForExport || !q.inside.passes())
	if !worthwhile && !q.oneIn(12) {
		return false
	}
	b := &bundle{all: q.oneIn(5), delta: len(q.inside.view) > 0 && q.oneIn(2), losses: q.losses}
	base := fmt.Sprintf("%d.tar", len(q.bundles))
	q.log("export %s, all: %t, delta: %t", base, b.all, b.delta)
	folder := filepath.Join(s.dir, "out") // so that a kill keeps it too
	q.must(os.MkdirAll(folder, 0o777))
	opts := airgap.ExportOptions{File: filepath.Join(folder, base), All: b.all}
	if b.delta {
		opts.For = q.takeInventory()
	}
	var result *airgap.Exported
	var err error
	export := func(ctx context.Context) { result, err = airgap.Export(ctx, s.mirror, opts) }
	if q.perhapsKill(s, "export", 1, 400, export) {
		before := *s
		q.check(s)
		q.checkKept(before, s, allNames)
		q.log("export it again")
		export(context.Background())
	}
	q.must(err)
	if len(result.Failures) > 0 {
		q.count("export refused")
		q.log("  refused")
		if s.passes() && !b.all {
			q.fail("verify passes, but the export failed: %v", result.Failures)
		}
	} else {
		b.file = filepath.Join(q.dir, base)
		q.must(os.Rename(opts.File, b.file))
	}
	left, err := os.ReadDir(folder)
	q.must(err)
	if len(left) > 0 {
		q.fail("the export has left %v", left)
	}
	if b.file == "" {
		return true
	}
	q.noteExport(b)
	if b.delta && q.oneIn(3) {
		q.damageAt(q.inside) // so that the inventory is out of date
	}
	if !q.oneIn(5) {
		q.importBundle(b)
	}
	return true
}

func (q *sequence) takeInventory() (file string) {
	inventory, err := airgap.TakeInventory(context.Background(), q.inside.store, nil)
	q.must(err)
	file = filepath.Join(q.dir, "inventory.txt")
	q.must(os.WriteFile(file, inventory.File, 0o666))
	return file
}

// noteExport works out what a bundle that was written must carry.
func (q *sequence) noteExport(b *bundle) {
	v := q.outside.view
	b.installs = q.selected()
	if gaps := b.installs.gaps(v); len(gaps) > 0 {
		q.fail("a bundle was written, but a client outside cannot fetch %v", gaps)
	}
	carried := b.installs.needs(v)
	switch {
	case b.all:
		q.count("export of all")
		carried = filter(allNames, func(n name) bool { return v[n].complete })
		b.bare = q.bareInstalls(b.installs, carried)
	case b.delta:
		q.count("delta export")
	default:
		q.count("full export")
	}
	b.names = view{}
	for _, n := range carried {
		b.names[n] = v[n]
	}
	b.warned = slices.ContainsFunc(carried, func(n name) bool { return warnsOf(q.outside.verdict.Warnings, n.subject()) })
	q.bundles = append(q.bundles, b)
	q.newsForExport = false
}

// bareInstalls returns those of carried that no config has ever selected. An import selects them.
func (q *sequence) bareInstalls(selected installs, carried []name) installs {
	bare := installs{}
	for _, n := range carried {
		_, isSelected := selected[n]
		pulledApp := n.repo == appRepo && !q.synced[n]
		if !isSelected && (q.outside.pushed[n] || pulledApp) {
			bare[n] = renderedImages(q.outside.view, n, stableImage.tag)
		}
	}
	return bare
}

func warnsOf(warnings []report.Problem, subject string) bool {
	return slices.ContainsFunc(warnings, func(p report.Problem) bool { return p.Subject == subject })
}
