package graph

import (
	"errors"
	"slices"
	"testing"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

const app = "a.example/app:1"

func TestASyncAndAVerificationJudgeAnImageAlike(t *testing.T) {
	test := store.NeededImage{Image: app, Kind: "pod", Test: true}
	operator := store.NeededImage{Image: app, Kind: "referenced"}
	guessed := store.NeededImage{Image: app, Kind: "optional"}
	for name, tt := range map[string]struct {
		image    store.NeededImage
		upstream error // nil if it has the image
		want     []string
		withheld bool
	}{
		"stored":                          {pod(app), nil, nil, false},
		"a pod's, failed for now":         {pod(app), errBusy, []string{"failure temporary"}, true},
		"an operator's, failed for now":   {operator, errBusy, []string{"failure temporary"}, true},
		"a guess, failed for now":         {guessed, errBusy, []string{"failure temporary"}, true},
		"a test's, failed in another way": {test, errFailed, []string{"failure failed"}, true},
		"a pod's, absent":                 {pod(app), errAbsent, []string{"failure absent"}, true},
		"a pod's, forbidden":              {pod(app), errDenied, []string{"failure denied"}, true},
		"an operator's, absent":           {operator, errAbsent, []string{"warning absent"}, false},
		"a test's, forbidden":             {test, errDenied, []string{"warning denied"}, false},
		"a guess, absent":                 {guessed, errAbsent, []string{"warning absent"}, false},
		"a guessed name, absent":          {store.NeededImage{Image: app, Kind: "pod", Guessed: true}, errAbsent, []string{"warning absent"}, false},
		"a guessed name, failed for now":  {store.NeededImage{Image: app, Kind: "pod", Guessed: true}, errBusy, []string{"failure temporary"}, true},
		"skipped":                         {store.NeededImage{Image: app, Kind: "pod", Excuse: store.Skipped}, errAbsent, []string{"excused"}, false},
		"not turned on":                   {store.NeededImage{Image: app, Kind: "optional", Excuse: store.Unneeded}, errBusy, nil, false},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMemory(t)
			chart := m.addChart("web")
			m.faults[app] = tt.upstream
			if tt.upstream == nil {
				m.addImage(app)
			}
			synced := chartRoot("web", tt.image)
			m.walk(Filter{}, synced)
			expectVerdicts(t, synced.Gaps(), tt.want...)
			expectEqual(t, "withheld", m.copy(Filter{}, chartRoot("web", tt.image)).position(chart) < 0, tt.withheld)

			// The store knows only that it lacks the image, and what the record says.
			delete(m.faults, app)
			m.records[chart.Digest()].Chart.Images = []store.NeededImage{synced.Images[0].Outcome()}
			verified := chartRoot("web")
			verified.Recorded = true
			expectVerdicts(t, m.missing(Filter{}, verified), tt.want...)
		})
	}
}

func TestAnImageThatWasNeverTriedFailsWhoeverPullsIt(t *testing.T) {
	m := newMemory(t)
	m.addChart("web")
	for _, kind := range []string{"pod", "referenced", "optional"} {
		expectVerdicts(t, m.missing(Filter{}, chartRoot("web", store.NeededImage{Image: app, Kind: kind})), "failure notStored")
	}
}

func TestARecordedGapCountsOnlyWhileTheImageIsNotStored(t *testing.T) {
	m := newMemory(t)
	m.addChart("web")
	image := m.addImage(app)
	needed := store.NeededImage{Image: app, Kind: "referenced", Gap: errAbsent}
	expectVerdicts(t, m.missing(Filter{}, chartRoot("web", needed)))

	m.faults[image.Layers[0].Digest().String()] = store.ErrDamaged
	expectVerdicts(t, m.missing(Filter{}, chartRoot("web", needed)), "failure damaged")
}

func TestAChartKeepsWhatItsImagesTagPointedAtButCanDoWithoutIt(t *testing.T) {
	m := newMemory(t)
	m.addChart("web")
	m.addImage(app)
	needed := pod(app)
	needed.Digest = m.addImage("a.example/app:earlier").Digest()

	root := chartRoot("web", needed)
	root.Pinned = true
	g := m.walk(Filter{}, root)
	expectEqual(t, "the pin", root.Images[0].Pin, needed.Digest)
	earlier := g.Node(store.Ref{Repo: "a.example/app", Digest: needed.Digest})
	if !slices.Contains(root.To.Reach(map[*Node]bool{}, nil), earlier) {
		t.Error("the chart does not keep the earlier image")
	}
	delete(m.manifests, needed.Digest)
	expectVerdicts(t, m.missing(Filter{}, chartRoot("web", needed)))
}

func TestNeedsThatCannotBeWorkedOutFailAndImagesNoneIsCounted(t *testing.T) {
	m := newMemory(t)
	m.addChart("web")
	unknown := chartRoot("web")
	unknown.Unknown = errors.New("it does not render")
	expectVerdicts(t, m.missing(Filter{}, unknown), "failure")

	none := chartRoot("web")
	none.Needs.NoImages = true
	expectVerdicts(t, m.missing(Filter{}, none), "excused")
}

func TestWhatAnUnselectedChartLacksIsAWarningButItsOwnDamageFails(t *testing.T) {
	m := newMemory(t)
	chart := m.addChart("web", "db")
	unselected := func() *Root {
		root := chartRoot("web", pod(app))
		root.Unselected = true
		return root
	}
	expectVerdicts(t, m.missing(Filter{}, unselected()), "warning notStored", "warning notStored")

	m.faults[chart.Layers[0].Digest().String()] = store.ErrDamaged
	gaps := m.missing(Filter{}, unselected())
	expectVerdicts(t, gaps, "failure damaged", "warning notStored", "warning notStored")
	expectEqual(t, "which gaps are in what it needs", []bool{gaps[0].Lacking(), gaps[1].Lacking(), gaps[2].Lacking()}, []bool{false, true, true})
}

func TestASignatureThatCannotBeFetchedIsAWarningAndWithholdsNothing(t *testing.T) {
	for _, failing := range []string{"list", "manifest", "blob"} {
		t.Run(failing, func(t *testing.T) {
			m := newMemory(t)
			image := m.addImage(app)
			signature := m.sign(image)
			key := map[string]string{"list": "referrers", "manifest": signature.Digest().String(), "blob": signature.Layers[0].Digest().String()}[failing]
			m.faults[key] = errBusy

			root := imageRoot(app)
			if m.copy(Filter{}, root).position(image) < 0 {
				t.Error("the image was withheld")
			}
			expectVerdicts(t, root.Gaps(), "warning temporary")

			stored := newMemory(t)
			stored.add(app, image)
			stored.records[image.Digest()] = store.Record{Findings: root.To.Findings()}
			expectVerdicts(t, stored.missing(Filter{}, imageRoot(app)), "warning temporary")
		})
	}
}

func TestAStoredSignatureThatLostAPartFails(t *testing.T) {
	m := newMemory(t)
	delete(m.blobs, m.sign(m.addImage(app)).Layers[0].Digest())
	expectVerdicts(t, m.missing(Filter{}, imageRoot(app)), "failure notStored")
}

func TestAGapNamesItsRootItsPathAndItsRemedy(t *testing.T) {
	m := newMemory(t)
	m.addChart("shop", "web")
	m.addChart("web", "db")
	m.faults["db:1.0.0"] = errAbsent.About("db").Fix("ask its owner")
	gaps := m.missing(Filter{}, chartRoot("shop"))
	expectVerdicts(t, gaps, "failure absent")

	got := gaps[0].Problem()
	expectEqual(t, "the message", got.Error(), "chart shop 1.0.0: dependency web 1.0.0: dependency db 1.0.0: not found upstream; ask its owner")
	expectEqual(t, "the remedy", got.Remedy, "ask its owner")
}

func TestAFailureThatMayPassIsToldBeforeAnAbsence(t *testing.T) {
	m := newMemory(t)
	m.addChart("web", "absent", "busy")
	m.faults["absent:1.0.0"] = errAbsent
	m.faults["busy:1.0.0"] = errBusy
	root := chartRoot("web")
	m.walk(Filter{}, root)
	expectFailure(t, root, "dependency busy 1.0.0: 503 (and 1 more)")
	expectEqual(t, "the kind", problem.KindOf(root.Failure()), problem.Temporary)
}
