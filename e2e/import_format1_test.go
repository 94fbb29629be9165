package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// forgetGaps leaves in a chart's records what format 1 kept: the images that were stored.
func forgetGaps(t *testing.T, a *Atoll, repo string) {
	t.Helper()
	newer := regexp.MustCompile(`,\{"image":"[^{}]*"excuse":"skipped"\}|,"rendered":true`)
	records, _ := filepath.Glob(filepath.Join(a.Data(), "atoll/records", repo, "_manifests/*.json"))
	for _, file := range records {
		record, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(file, newer.ReplaceAll(record, nil), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestAnImageThatARecordInFormat1HidesIsLookedFor(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("stable", operatorChart("op").Archive())
	pushSeeded(up, "op/manager:1", "op/manager:2", "op/worker:1")
	for values, verdict := range map[string]string{
		"{}":       "error: chart op 1.0.0: image registry.example/op/worker:1 (referenced",
		"{tag: 2}": "warning: chart op 1.0.0: its own values name the image registry.example/op/worker:1",
	} {
		entry := "op, values: [" + values + "]"
		outside, inside := New(t, stableCharts(entry+", skipImages: [registry.example/op/worker]"), standIns(up)), New(t, "offline: true")
		outside.Run("sync")
		cross(t, outside, inside)
		forgetGaps(t, inside, "charts.example/stable/op")
		inside.Exit(1, Args("verify --strict"), verdict)
		inside.Exit(1, Args("verify op --strict"), verdict)

		outside.Configure(stableCharts(entry), standIns(up))
		outside.Run("sync")
		outside.Write("site.txt", []byte(inside.Run("inventory")))
		cross(t, outside, inside, "--for", "site.txt")
		inside.Run("verify", "--strict")
	}
}
