package sync

import (
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// ReportDamage adds a failure for each damaged file, and a warning if any was mended in the last week.
func ReportDamage(to *report.Collector, damage []store.Damaged) {
	var mended []string
	for _, d := range damage {
		if d.Open() {
			to.Fail(damageSubject(d), explainDamage(d))
		} else {
			mended = append(mended, d.Digest.String())
		}
	}
	if len(mended) > 0 {
		to.Warn("storage", problem.New(problem.Damaged, "in the last week, this was found damaged and has been mended: %s", problem.List(mended)).
			Fix("check the health of the disk"))
	}
}

// warnOfOtherDamage warns of the damage that lies outside what a verification has walked.
func warnOfOtherDamage(to *report.Collector, open []store.Damaged, g *graph.Graph) {
	if len(open) == 0 {
		return
	}
	walked := map[digest.Digest]bool{}
	for _, n := range g.Nodes() {
		walked[n.Digest] = n.Err != nil
		for _, blob := range n.Wanted() {
			walked[blob.Digest] = true
		}
	}
	for _, d := range open {
		if !walked[d.Digest] {
			to.Warn(damageSubject(d), explainDamage(d))
		}
	}
}

func damageSubject(d store.Damaged) string { return "blob " + d.Digest.String() }

func explainDamage(d store.Damaged) error {
	text := "it is damaged, and is not served"
	if len(d.Affects) > 0 {
		text += ", which affects " + problem.List(d.Affects)
	}
	p := problem.New(problem.Damaged, "%s", text)
	if d.Failure != "" {
		return p.Fix("%s", d.Failure)
	}
	return p.Fix("run atoll check --repair")
}
