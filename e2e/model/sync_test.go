package model

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry"
	"github.com/atoll/atoll/sync"
)

// These steps change the upstream or the config, or bring content in by the network.

func (q *sequence) publish() bool {
	unlisted := filter(slices.Concat(appCharts, libCharts), func(n name) bool { return !q.remote.listed[n] })
	if len(unlisted) == 0 {
		return false
	}
	chart := pick(q, unlisted)
	q.log("the upstream publishes %s", chart)
	q.remote.publish(chart)
	q.newsForSync = true
	return true
}

func (q *sequence) moveTag() bool {
	image := pick(q, movingImages)
	if imported := q.inside.view.among(movingImages); len(imported) > 0 {
		image = pick(q, imported) // so that bundles differ
	}
	revision := q.random.IntN(len(revisions[image]))
	if revisions[image][revision].Digest() == q.remote.tags[image] {
		return false
	}
	q.log("the upstream points %s at revision %d", image, revision)
	q.remote.moveTag(image, revision)
	q.newsForSync = true
	if q.inside.view.has(image) && q.oneIn(2) {
		q.sync()
		q.export()
	}
	return true
}

func (q *sequence) breakUpstream() bool {
	n := pick(q, slices.Concat(upstreamCharts, upstreamImages))
	if q.oneIn(3) {
		n = helperImage // it has the most rules
	}
	faults := []fault{busy, busyBlobs, corruptBlobs}
	if !n.isChart() {
		faults = append(faults, absent, forbidden)
	}
	if slices.Contains(signedImages, n) {
		faults = append(faults, busySignature, busySignature)
	}
	f := pick(q, faults)
	q.log("%s %s", n.repo, f)
	q.remote.setFault(n.repo, f)
	q.newsForSync = true
	return true
}

func (q *sequence) healUpstream() bool {
	if q.remote.healthy() {
		return false
	}
	q.log("the upstream heals")
	q.remote.heal()
	q.newsForSync = true
	return true
}

func (q *sequence) randomSelection() selection {
	s := selection{
		versions: pick(q, slices.Sorted(maps.Keys(versionRules))),
		tags:     pick(q, [][]string{{stableImage.tag}, {edgeImage.tag}, {stableImage.tag, edgeImage.tag}}),
		tool:     q.oneIn(3),
		solo:     q.oneIn(2),
	}
	if (s.tool || s.solo) && q.oneIn(4) {
		s.tags = nil
	}
	return s
}

const outsideSettings = `onDemand: [%[1]s, %[2]s]
upstreams:
  %[1]s: {url: %[3]q}
  %[2]s: {url: %[3]q}
`

func (q *sequence) outsideConfig() string {
	text := fmt.Sprintf(outsideSettings, chartHost, registryHost, q.remote.server.URL())
	if q.onlyAMD64 {
		text += "platforms: [linux/amd64]\n"
	}
	return text + q.selection.yaml()
}

func (q *sequence) editConfig() bool {
	q.selection = q.randomSelection()
	q.log("select %+v", q.selection)
	q.loadConfig(q.outside, q.outsideConfig())
	q.outside.applyConfig()
	q.newsForSync = true
	q.check(q.outside)
	return true
}

func (q *sequence) sync() bool {
	s := q.outside
	if !q.newsForSync && !q.oneIn(8) {
		return false
	}
	q.log("sync")
	var result *sync.Report
	var err error
	killed := q.perhapsKill(s, "sync", 1, 1000, func(ctx context.Context) {
		result, err = s.scheduler.Sync(ctx, s.mirror, sync.Options{})
	})
	q.look(s)
	q.noteSync(killed)
	q.checkVerdict(s)
	if killed {
		return true
	}
	q.must(err)
	q.newsForSync = false
	if len(result.Failures) > 0 && q.remote.healthy() {
		q.fail("the upstream is healthy, but the sync failed: %v", result.Failures)
	}
	if len(result.Failures) == 0 {
		q.checkUpToDate()
	}
	return true
}

// noteSync tells the model what a sync has heard from the upstream.
func (q *sequence) noteSync(killed bool) {
	faults := q.remote.faults
	charts := q.selection.apps(filter(appCharts, q.remote.offers))
	indexFails := faults[appRepo] == busy || faults[libRepo] == busy
	if indexFails || len(charts) == 0 {
		return
	}
	for _, chart := range charts {
		q.synced[chart] = true
		if q.remote.denies(helperImage) {
			q.helperDenied[chart] = true
		} else if !killed && faults[appRepo] == "" && faults[libRepo] == "" {
			delete(q.helperDenied, chart)
		}
	}
	unserved := filter(charts, func(n name) bool { return !q.outside.view.has(n) })
	if killed { // it may or may not have saved its own list
		q.withheld = filter(q.withheld, func(n name) bool { return slices.Contains(unserved, n) })
		return
	}
	q.withheld = unserved
	if len(unserved) > 0 {
		q.count("version withheld")
	}
}

// checkUpToDate follows a sync with no failure.
func (q *sequence) checkUpToDate() {
	s := q.outside
	if len(q.selection.apps(q.withheld)) > 0 {
		q.fail("the sync passed, but did not bring %v", q.withheld)
	}
	needs := q.selected().needs(s.view)
	for _, image := range filter(upstreamImages, func(n name) bool { return slices.Contains(needs, n) && !q.remote.denies(n) }) {
		want := pulled{digest: q.remote.tags[image], complete: true, signed: slices.Contains(signedImages, image)}
		got := s.view[image]
		if q.remote.faults[image.repo] == corruptBlobs {
			got.signed = want.signed // a damaged signature only warns
		}
		if got != want {
			q.fail("the sync passed, but %s is %+v and not %+v", image, got, want)
		}
	}
	beyondSync := filter(s.view.broken(), func(n name) bool {
		return n.isChart() && !slices.Contains(needs, n) || n == helperImage && q.remote.denies(n)
	})
	if !s.passes() && len(beyondSync) == 0 {
		q.fail("the sync passed, but verify fails: %v", s.verdict.Failures)
	}
}

func (q *sequence) pullAny() bool {
	offered := filter(allNames, q.remote.offers)
	if q.oneIn(2) {
		offered = filter(offered, name.isChart)
	}
	q.pullThrough(pick(q, offered))
	return true
}

func (q *sequence) pullThrough(n name) {
	s := q.outside
	q.log("pull %s through", n)
	upstreams, err := s.mirror.Online()
	q.must(err)
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	cache := pullthrough.New(ctx, upstreams, s.scheduler.Held(s.cfg))
	online := s.client
	online.handler = registry.NewHandler(s.store, s.cfg, registry.Options{Archives: s.mirror, Upstream: cache})
	_, _, complete := online.pullManifest(n.repo, n.tag)
	if q.remote.faults[n.repo] != "" {
		cancel() // or the background would go on trying for minutes
	}
	cache.Wait()
	switch onlyBySync := q.selection.hasEntryFor(n) && !s.view.has(n); {
	case onlyBySync && complete:
		q.fail("%s was pulled through, ahead of its images", n)
	case !onlyBySync && !complete && q.remote.healthy() && !s.damaged:
		q.fail("the upstream is healthy, but %s cannot be pulled through", n)
	}
	q.check(s)
}

func (q *sequence) push() bool {
	s := q.eitherSite()
	n := pushedChart
	artifact := upstream.ChartArtifact(archives[n], nil)
	if q.oneIn(2) {
		n = pushedImage
		artifact = pick(q, revisions[n])
	}
	q.log("push %s %s", n, s)
	q.must(s.client.push(n, artifact))
	s.pushed[n] = true
	q.check(s)
	if want := (pulled{digest: artifact.Digest(), complete: true}); s.view[n] != want {
		q.fail("%s was pushed, but is %+v and not %+v", n, s.view[n], want)
	}
	return true
}
