package e2e

import (
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestASlowLayerHoldsUpNoNewChartAndSpoilsNoVerdict(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	pushSeeded(up, "op/manager:1", "slow:1") // its worker is absent, which is a warning
	up.AddChart("stable", operatorChart("op").Archive())
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	config := []string{stableCharts("op", "web"), "schedule: 1s", standIns(up)}
	a := New(t, config...)
	a.Run("sync")

	gate := upstream.NewGate()
	up.Script("GET */slow/blobs/*", upstream.Always, gate.HoldAfter(10))
	a.Configure(append(config, `images: ["registry.example/slow:1"]`)...)
	a.Start()
	gate.Wait(t, 1)
	Eventually(t, "the first charts", func() bool { return up.Count("*/op/worker/*") > 1 })
	up.AddChart("stable", upstream.Chart{Name: "web", Version: "2.0.0"}.Archive())
	Eventually(t, "a pass beside the slow one", func() bool { return strings.Count(a.Daemon.Log(), "syncing the others beside it") > 1 })
	a.Get("/charts.example/stable/web-2.0.0.tgz")
	a.Run("verify", "op")
}
