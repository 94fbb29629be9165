package bench

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
)

var baselineFile = flag.String("baseline", "", "the absolute path of another atoll, which takes turns with today's")

// build is a binary that is measured.
type build int

const (
	today build = iota
	baseline
)

func builds() []build {
	if *baselineFile == "" {
		return []build{today}
	}
	return []build{today, baseline}
}

func (which build) atoll(b *testing.B, config ...string) *Atoll {
	a := New(b, config...)
	if which == baseline {
		a.Use(*baselineFile)
	}
	return a
}

// contest lets each build's trials, one for each of works, take turns with those of the peers.
// It returns the figures of today's build and of the peers.
func contest(rounds int, u unit, works []string, trialsOf func(build) []trial, peers ...trial) (own, others []float64) {
	var trials []trial
	for _, which := range builds() {
		trials = append(trials, trialsOf(which)...)
	}
	got := medians(rounds, slices.Concat(trials, peers)...)
	for i, figure := range got[len(works):len(trials)] {
		reportBaseline(works[i], u, got[i], figure)
	}
	return got[:len(works)], got[len(trials):]
}

func reportBaseline(work string, u unit, now, before float64) {
	baselineRows = append(baselineRows, row(work, u.format(now), u.format(before), fmt.Sprintf("%.2f×", u.lead(now, before))))
}
