//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestTheAlertRulesFireWhenTheyShould(t *testing.T) {
	t.Parallel()
	promtool := NewClient(t, "promtool")
	promtool.Dir = filepath.Join(Root(), "deploy", "prometheus")
	promtool.Exit(0, Args("check rules --lint-fatal alerts.yaml"), "SUCCESS")
	promtool.Exit(0, Args("test rules alerts_test.yaml"), "SUCCESS")
}

func TestTheDashboardsQueriesAreValid(t *testing.T) {
	t.Parallel()
	text, err := os.ReadFile(filepath.Join(Root(), "deploy", "grafana", "dashboard.json"))
	if err != nil {
		t.Fatal(err)
	}
	type panel struct{ Targets []struct{ Expr string } }
	rules := "groups:\n- name: dashboard\n  rules:\n"
	count := 0
	for _, panel := range Decode[struct{ Panels []panel }](t, string(text)).Panels {
		for _, target := range panel.Targets {
			count++
			rules += fmt.Sprintf("  - {record: query%d, expr: %q}\n", count, strings.ReplaceAll(target.Expr, "$__rate_interval", "5m"))
		}
	}
	promtool := NewClient(t, "promtool")
	promtool.Write("rules.yaml", []byte(rules))
	promtool.Exit(0, Args("check rules rules.yaml"), fmt.Sprintf("SUCCESS: %d rules", count))
}

func TestTheManualsCommandsInstallBackUpRestoreAndUpgrade(t *testing.T) {
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		sh, a := newMachine(t), New(t)
		sh.Run("-c", "tar -xzf atoll_*.tar.gz --strip-components 1")
		a.Host = "localhost:5000"
		follow := func(section string) {
			t.Helper()
			sh.Run("-ec", manual.Example(t, "operations.md#"+section, "sh"))
			Eventually(t, "Atoll", func() bool { return sh.Try("-c", "atoll health").Code == 0 })
		}
		follow("systemd")
		analyze := NewClient(t, "systemd-analyze")
		Lacks(t, analyze.Exit(0, Args("verify /etc/systemd/system/atoll.service")).Output(), "atoll.service")
		analyze.Run(Args("security --offline=true --threshold=15 /etc/systemd/system/atoll.service")...) // 1.5 of 10

		up, helm := upstream.Start(t), NewClient(t, "helm4")
		up.Push("library/web", "1", upstream.Image{Seed: "web"}.Build())
		sh.Run("-c", `printf '%s\n' "$@" >>/etc/atoll/atoll.yaml`, "sh", publishShop(up), "images: [web:1]",
			"upstreams: {charts.test: {url: '"+up.URL()+"'}, docker.io: {url: '"+up.URL()+"'}}")
		awaitPath(t, a, "/charts.test/shop-1.0.0.tgz")
		a.AwaitSync()
		up.Stop()
		push := func(name string) {
			helm.Run("push", helm.Write("chart.tgz", upstream.Chart{Name: name, Version: "1.0.0"}.Archive()), "oci://localhost:5000/charts", "--plain-http")
		}
		push("early")
		served := func() string {
			return a.Get("/ca.crt") + a.Get("/index.yaml") + a.Get("/charts.test/shop-1.0.0.tgz") + a.Get("/charts/early-1.0.0.tgz") +
				NewClient(t, "crane").Run("validate", "--remote", "localhost:5000/docker.io/library/web:1")
		}
		before := served()

		follow("Backup")
		Contains(t, sh.Run("-c", "stat -c %A /var/backups/atoll.tar"), "-rw-------")
		push("late")
		sh.Run("-ec", "rm -r /etc/atoll /var/lib/atoll/tls /var/lib/atoll/docker/registry/v2/blobs")
		for _, section := range []string{"Restore", "Upgrades"} {
			if follow(section); served() != before {
				t.Errorf("after %q, Atoll serves other bytes than at the backup", section)
			}
		}
		push("later")
		Contains(t, sh.Run("-c", "runuser -u atoll -- atoll verify --config /etc/atoll/atoll.yaml 2>&1"), "chart")
	})
}
