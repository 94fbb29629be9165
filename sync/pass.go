package sync

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
)

// parallelItems bounds the goroutines that work on one host or one entry. The session bounds the real work.
const parallelItems = 32

// pass goes once over what the config selects, at the upstreams.
type pass struct {
	*report.Collector
	*selection.Selection
	session *mirror.Session
	stores  bool
	locks   bool
	began   time.Time

	// catchesUp means that it runs beside a slow sync. overtaken means that a later pass has begun.
	catchesUp bool
	overtaken atomic.Bool
	saving    *sync.Mutex

	// onChosenCharts is called with the repositories whose versions the sources choose, after each round.
	onChosenCharts func(repos []string)

	// visited, if set, collects each render and each image that a render needs, for a diff.
	visited *visited

	versionsByEntry parallel.Once[*selection.Entry, []string]
	rendered        parallel.Once[entryVersion, store.Needs]
	// roundCharts holds the outcome of each chart of the present round.
	roundCharts *parallel.Once[mirror.ChartRef, chartOutcome]
	files       passFiles
	// roundsDone means that all rounds are over, so that it is known what each chart installs.
	roundsDone bool
	// networkIsUp means that an upstream has answered, so the network is up.
	networkIsUp atomic.Bool

	mu       sync.Mutex
	withheld selection.Withheld
	// failed holds the first failure of each entry.
	failed map[*selection.Entry]error
	// missing holds the images that could not be had, and that no stored chart's record lists.
	missing []missingImage
	// remotes holds the keys of the Git revisions and files that were read.
	remotes []digest.Digest
}

type entryVersion struct {
	entry   *selection.Entry
	version string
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
	return newPassOf(sel, upstreams, mode, report.NewCollector(progress)), nil
}

func newPassOf(sel *selection.Selection, upstreams *mirror.Upstreams, mode mirror.Mode, notes *report.Collector) *pass {
	return &pass{
		Collector:      notes,
		Selection:      sel,
		session:        upstreams.Session(mode),
		stores:         mode == mirror.Fetch,
		locks:          mode == mirror.Pin,
		began:          time.Now(),
		saving:         &sync.Mutex{},
		onChosenCharts: func([]string) {},
		roundCharts:    &parallel.Once[mirror.ChartRef, chartOutcome]{},
		withheld:       selection.Withheld{},
		failed:         map[*selection.Entry]error{},
	}
}

func (p *pass) run(ctx context.Context) (*Report, error) {
	p.Synced, _ = selection.LoadSynced(ctx, p.session.Store()) // saving it reports the same error
	p.syncRounds(ctx)
	gaps := p.reportMissing()
	p.serveWaitingFiles(ctx)
	p.ReportNotes(p.Collector)
	if p.Lock != nil {
		p.syncRestOfLock(ctx)
	}
	for _, warning := range p.session.SkippedLookups(ctx) {
		p.failOrWarn(warning.Subject, warning.About(""))
	}
	deferred := p.syncOtherPlatforms(ctx)
	err := p.session.Close(ctx)
	result := p.Report()
	if p.stores && ctx.Err() == nil {
		err = cmp.Or(err, p.save(ctx, gaps, result))
		if err != nil {
			p.Fail("store", err)
			result = p.Report()
		}
	}
	result.Deferred = deferred
	result.Quotas = p.session.Quotas()
	return result, context.Cause(ctx)
}

// syncRounds syncs what is selected, round by round. A chart that installs others is committed after those, so the
// postponed charts come last, the innermost first.
func (p *pass) syncRounds(ctx context.Context) {
	var downloads sync.WaitGroup
	defer downloads.Wait()
	var postponed [][]entryVersion
	for round := range p.Follow(ctx, p.session.Config(), upstreamLookup{p}) {
		p.onChosenCharts(slices.Concat(p.FoundCharts(), p.Synced.Charts))
		p.listHosts(round)
		downloads.Go(func() { p.syncFiles(ctx, round.Files) })
		downloads.Go(func() { p.syncImageEntries(ctx, round.Images) })
		p.roundCharts = &parallel.Once[mirror.ChartRef, chartOutcome]{}
		// Any entry may come to wait for a slow host, which only its render tells.
		parents := parallel.Map(len(round.Charts), round.Charts, func(e *selection.Entry) []entryVersion { return p.syncEntry(ctx, e) })
		postponed = append(postponed, slices.Concat(parents...))
	}
	p.roundsDone = true
	for _, parents := range slices.Backward(postponed) {
		p.roundCharts = &parallel.Once[mirror.ChartRef, chartOutcome]{}
		parallel.Each(parallelItems, parents, func(v entryVersion) { p.syncVersion(ctx, v) })
	}
}

// save stores what was withheld and what the sources name. Only the latest pass over all hosts may remove entries. A
// catch-up, or a pass that was overtaken, only adds.
func (p *pass) save(ctx context.Context, gaps map[string]*problem.Error, result *Report) error {
	p.saving.Lock()
	defer p.saving.Unlock()
	s := p.session.Store()
	latest := !p.catchesUp && !p.overtaken.Load()
	saveWithheld := p.withheld.Add
	if latest {
		saveWithheld = p.withheld.Save
	}
	synced, err := p.Save(ctx, s, selection.Synced{Gaps: gaps, Remotes: p.remotes}, result, latest)
	if err == nil {
		p.onChosenCharts(synced.Charts)
	}
	return cmp.Or(saveWithheld(ctx, s), err)
}

// failOrWarn reports a problem that leaves its subject usable. A temporary one fails the sync, so that the next sync
// comes soon.
func (p *pass) failOrWarn(subject string, err error) {
	if problem.KindOf(err) == problem.Temporary {
		p.Fail(subject, err)
	} else {
		p.Warn(subject, err)
	}
}
