package sync

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// syncRestOfLock syncs what the lock pins beyond what the config has led to.
func (p *pass) syncRestOfLock(ctx context.Context) {
	reached := map[string]bool{}
	soFar := p.Report()
	for _, image := range soFar.Images {
		reached[image.Image] = true
	}
	for _, chart := range soFar.Charts {
		reached[chart.Stored+":"+chart.Version] = true
	}
	var lacksImage atomic.Bool
	hostOf := func(ref naming.Image) string { return ref.Host }
	parallel.EachBy(parallelItems, p.Lock.Images(), hostOf, func(ref naming.Image) {
		if reached[ref.String()] {
			return
		}
		if _, err := p.syncImage(ctx, ref, "", p.Lock.File); err != nil {
			p.Fail("image "+ref.String(), err, p.Lock.File)
			lacksImage.Store(true)
		}
	})
	// The lock does not say whose images these are, so any that is missing withholds the charts and files.
	if lacksImage.Load() || slices.ContainsFunc(soFar.Failures, func(f report.Problem) bool { return f.Withheld || !f.Temporary }) {
		return
	}
	p.syncFiles(ctx, p.RestOfLockedFiles())
	p.serveWaitingFiles(ctx)
	parallel.Each(parallelItems, p.Lock.Charts(), func(pin selection.ChartPin) {
		if !reached[pin.Stored()+":"+pin.Version] {
			_, _ = p.syncChart(ctx, pin.ChartRef, p.Lock.File) // it has reported that
		}
	})
}
