package sync

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// parallelItems bounds the goroutines that work on one host or one entry. The session bounds the real work.
const parallelItems = 32

// pass goes once over what the config selects, at the upstreams.
type pass struct {
	*report.Collector
	selection.Selection
	session *mirror.Session
	stores  bool
	locks   bool
	began   time.Time

	// catchesUp means that it runs beside a slow sync, and overtaken that a later pass has begun.
	catchesUp bool
	overtaken atomic.Bool
	saving    *sync.Mutex

	selected parallel.Once[*selection.Entry, []string]

	mu       sync.Mutex
	withheld selection.Withheld
}

func newPass(m *mirror.Mirror, mode mirror.Mode, lock string, progress func(report.Event)) (*pass, error) {
	upstreams, err := m.Online()
	if err != nil {
		return nil, err
	}
	sel, err := selection.Of(m.Config(), lock)
	if err != nil {
		return nil, err
	}
	return &pass{
		Collector: report.NewCollector(progress), Selection: sel, session: upstreams.Session(mode),
		stores: mode == mirror.Fetch, locks: mode == mirror.Pin, withheld: selection.Withheld{}, began: time.Now(), saving: &sync.Mutex{},
	}, nil
}

func (p *pass) run(ctx context.Context) (*Report, error) {
	var both sync.WaitGroup
	both.Go(func() {
		// Any entry may come to wait for a slow host, which only its render tells.
		parallel.Each(len(p.Charts), p.Charts, func(e *selection.Entry) { p.entry(ctx, e) })
	})
	hostOf := func(image config.Image) string { return image.Ref.Host }
	parallel.EachBy(parallelItems, p.Images, hostOf, func(image config.Image) { p.configuredImage(ctx, image) })
	both.Wait()
	if p.Lock != nil {
		p.restOfLock(ctx)
	}
	deferred := p.otherPlatforms(ctx)
	err := p.session.Close(ctx)
	if p.stores && ctx.Err() == nil {
		if err = cmp.Or(err, p.saveWithheld(ctx)); err != nil {
			p.Fail("store", err)
		}
	}
	result := p.Report()
	result.Deferred = deferred
	result.Quotas = p.session.Quotas()
	return result, context.Cause(ctx)
}

// saveWithheld strikes nothing out unless p has the latest and the whole news.
func (p *pass) saveWithheld(ctx context.Context) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	if p.catchesUp || p.overtaken.Load() {
		return p.withheld.Add(ctx, p.session.Store())
	}
	return p.withheld.Save(ctx, p.session.Store())
}

func (p *pass) entry(ctx context.Context, e *selection.Entry) {
	parallel.Each(parallelItems, p.versionsOf(ctx, e), func(version string) {
		err := p.chart(ctx, mirror.ChartRef{ChartName: mirror.ChartName{Chart: e.Ref}, Version: version, Digest: e.Digest}, e.By)
		p.noteOutcome(e.Ref.Stored(), version, err)
	})
}

// noteOutcome remembers whether a selected version or tag could be stored.
func (p *pass) noteOutcome(repo, version string, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.withheld[repo] == nil {
		p.withheld[repo] = map[string]*problem.Error{}
	}
	if err != nil {
		p.withheld[repo][version] = problem.Of(err)
	}
}

// versionsOf returns the versions that an entry asks for, and reports if it cannot.
func (p *pass) versionsOf(ctx context.Context, e *selection.Entry) []string {
	versions, _ := p.selected.Do(e, func() ([]string, error) {
		versions, err := p.entryVersions(ctx, e)
		if err != nil {
			p.Fail("chart "+e.Name, err, e.By)
		}
		return versions, err
	})
	return versions
}

func (p *pass) versions(ctx context.Context, name mirror.ChartName, want config.Versions) ([]string, error) {
	if p.Lock.Covers(name.Chart) {
		return p.Lock.ChartVersions(name.Chart, want)
	}
	versions, warnings, err := p.session.Versions(ctx, name, want)
	p.warnOf(name, warnings)
	return versions, err
}

func (p *pass) warnOf(name mirror.ChartName, warnings []string) {
	for _, warning := range warnings {
		p.Warn("chart "+name.Name, errors.New(warning))
	}
}

// notice reports what leaves a thing usable. If it may pass, it fails the sync, so that the next one comes soon.
func (p *pass) notice(subject string, err error) {
	if problem.KindOf(err) == problem.Temporary {
		p.Fail(subject, err)
	} else {
		p.Warn(subject, err)
	}
}

// restOfLock takes what the lock pins beyond what the config led to.
func (p *pass) restOfLock(ctx context.Context) {
	led := map[string]bool{}
	sofar := p.Report()
	for _, image := range sofar.Images {
		led[image.Image] = true
	}
	for _, chart := range sofar.Charts {
		led[chart.Stored+":"+chart.Version] = true
	}
	var lacksImage atomic.Bool
	hostOf := func(ref naming.Image) string { return ref.Host }
	parallel.EachBy(parallelItems, p.Lock.Images(), hostOf, func(ref naming.Image) {
		if led[ref.String()] {
			return
		}
		if _, err := p.image(ctx, ref, "", p.Lock.File); err != nil {
			p.Fail("image "+ref.String(), err, p.Lock.File)
			lacksImage.Store(true)
		}
	})
	// The lock does not say whose images these are, so any that is missing withholds the charts.
	if lacksImage.Load() || slices.ContainsFunc(sofar.Failures, func(f report.Problem) bool { return f.Withheld || !f.Temporary }) {
		return
	}
	parallel.Each(parallelItems, p.Lock.Charts(), func(pin selection.ChartPin) {
		if !led[pin.Stored()+":"+pin.Version] {
			_ = p.chart(ctx, pin.ChartRef, p.Lock.File) // it has reported that
		}
	})
}
