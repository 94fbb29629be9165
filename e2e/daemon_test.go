package e2e

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const followWeb = `charts: [{repo: "https://charts.example", name: web, images: none}]`

func awaitPath(t *testing.T, a *Atoll, path string) {
	t.Helper()
	Eventually(t, path, func() bool { return a.Has(path) })
}

func TestTheDaemonSyncsOnItsSchedule(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := New(t, followWeb, "schedule: 1s", standIns(up)).Synced()
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.1.0"}.Archive())
	awaitPath(t, a, "/charts.example/web-1.1.0.tgz")
	a.Expect(http.StatusOK, "/charts.example/web-1.0.0.tgz")

	a.Reload(followWeb, `schedule: "CRON_TZ=UTC 30 2 1 1 *"`, standIns(up))
	a.AwaitSync()
	if next := a.Status().Sync.Next.UTC(); next.Format("01-02 15:04") != "01-01 02:30" {
		t.Errorf("the next sync is at %v", next)
	}
}

func TestTheDaemonServesWithItsUpstreamDownAndRetries(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	up.Stop()
	a := New(t, followWeb, standIns(up)).Start()

	if report := a.AwaitSync(); len(report.Failures) != 1 || !report.Failures[0].Temporary {
		t.Fatalf("the report is %+v", report)
	}
	a.Exit(0, Args("status"), "running at http://"+a.Host, "error: chart web: ", "refused")
	up.Restart()
	awaitPath(t, a, "/charts.example/web-1.0.0.tgz")
	Eventually(t, "the ordinary schedule", func() bool { return time.Until(a.Status().Sync.Next) > 5*time.Hour })
}

func TestTheDaemonFollowsItsFilesAndSurvivesABadEdit(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	for _, name := range Args("a b c") {
		up.Push("library/"+name, "1", upstream.Image{Seed: name}.Build())
	}
	config := []string{"onDemand: []", "images: [{list: images.list}]", standIns(up)}
	a := New(t, config...)
	a.Write("images.list", []byte("a:1\n"))
	a.Synced()

	a.Write("images.list", []byte("a:1\nb:1\n"))
	awaitPath(t, a, "/v2/docker.io/library/b/manifests/1")

	a.Configure(append([]string{"schedul: 1h"}, config...)...)
	Eventually(t, "the mistake in status", func() bool { return a.Status().ConfigProblem != "" })
	Contains(t, a.Status().ConfigProblem+a.Daemon.Log(), `atoll.yaml:1: unknown key "schedul"; use one of addresses,`)
	a.Exit(2, Args("sync"), "atoll.yaml:1", "schedule")
	a.Expect(http.StatusNotFound, "/v2/docker.io/library/c/manifests/1") // with the defaults, it would be fetched

	a.Reload("onDemand: []", `images: ["c:1"]`, standIns(up))
	awaitPath(t, a, "/v2/docker.io/library/c/manifests/1")
	if problem := a.Status().ConfigProblem; problem != "" {
		t.Errorf("after a good edit, status still says %q", problem)
	}
	a.Reload(`listen: ["` + FreeHost(t) + `"]`)
	Contains(t, a.Run("status"), "restart Atoll")
}

func TestSyncsNeverRunTwiceAtOnce(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	var running, most atomic.Int32
	up.Script("GET /index.yaml", upstream.Always, func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			most.Store(max(most.Load(), running.Add(1)))
			time.Sleep(300 * time.Millisecond) // room for another sync to come, if it could
			running.Add(-1)
			next.ServeHTTP(w, r)
		})
	})
	a := New(t, followWeb, "schedule: 1s", standIns(up)).Start()
	for _, command := range []*Process{a.Background("sync"), a.Background("sync"), a.Background("sync")} {
		if command.Wait() != 0 {
			t.Error(command.Log())
		}
	}
	if most.Load() != 1 || up.Count("GET /index.yaml") < 4 {
		t.Errorf("%d of %d syncs ran at once", most.Load(), up.Count("GET /index.yaml"))
	}
}

func TestOfflineOpensNoConnection(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	shop(up)
	a := New(t, "offline: true", "schedule: 1s", shopConfig, `images: ["app:1"]`, "onDemand: [docker.io, charts.example]", standIns(up))
	a.Exit(2, Args("sync"), "offline: true")
	a.Start()
	for _, path := range []string{"/v2/docker.io/library/app/manifests/1", "/v2/docker.io/library/app/tags/list", "/charts.example/other/index.yaml"} {
		a.Expect(http.StatusNotFound, path)
	}
	a.Write("online.yaml", []byte(shopConfig+standIns(up)))
	for _, command := range []string{"sync", "sync --dry-run", "lock -o lock", "sync --config online.yaml"} {
		a.Exit(2, Args(command), "offline: true")
	}
	Contains(t, a.Run("status"), "offline: true")
	if a.Stop(); up.Connections() > 0 {
		t.Errorf("the upstream saw %v", up.Requests())
	}
}

func TestCommandsShareTheDataFolderWithWhoeverHasIt(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	gate := upstream.NewGate()
	up.Script("GET *.tgz", 1, gate.Hold())
	a := New(t, followWeb, "data: "+strings.Repeat("a-path-too-long-for-a-socket/", 5), standIns(up))

	sync := a.Background("sync")
	gate.Wait(t, 1)
	if status := Decode[Status](t, a.Run("status", "--json")); status.Daemon || !status.Sync.Running {
		t.Errorf("beside a command's sync, the status is %+v", status)
	}
	a.Daemon = a.Background("serve")
	Eventually(t, "the daemon to wait", func() bool { return strings.Contains(a.Daemon.Log(), "waiting for another process") })
	gate.Release()
	if sync.Wait() != 0 {
		t.Error(sync.Log())
	}
	a.Daemon.Await(t, a.URL("/readyz"))

	a.Exit(1, Args("serve"), "another atoll serve has it open")
	a.Exit(0, Args("sync"), "up to date chart web 1.0.0")
	a.Daemon.Signal(syscall.SIGKILL)
	a.Exit(0, Args("status"), "not running", "charts.example/web  1.0.0")
}

func TestAnInterruptedCommandEndsItsSyncInTheDaemon(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.AddChart("", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive())
	a := New(t, followWeb, standIns(up)).Synced()
	gate := upstream.NewGate()
	up.Script("GET /index.yaml", upstream.Always, gate.Hold())

	sync := a.Background("sync")
	gate.Wait(t, 1)
	if code := sync.Signal(syscall.SIGINT); code != 1 {
		t.Errorf("exit code %d", code)
	}
	Eventually(t, "the sync to end", func() bool { return !a.Status().Sync.Running })

	sync = a.Background("sync")
	gate.Wait(t, 2)
	if a.Stop(); sync.Wait() != 1 {
		t.Error("a sync that the daemon's stop cut short succeeded")
	}
	Contains(t, sync.Log(), "the daemon is stopping")
}

func TestWrongUsageExitsWith2(t *testing.T) {
	t.Parallel()
	a := New(t)
	for command, want := range map[string]string{
		"snyc":                       `no command "snyc"`,
		"--nope":                     "-nope",
		"sync --nope":                "see atoll sync --help",
		"sync extra":                 `"extra"`,
		"sync --lock":                "--lock needs a value",
		"images":                     "needs CHART",
		"serve --log-level loud":     `"loud"`,
		"status --config absent.yml": "absent.yml: the file does not exist",
		"-c absent.yml status":       "absent.yml: the file does not exist",
		"help nothing":               "nothing",
	} {
		if result := a.Exit(2, Args(command), want); result.Stdout != "" {
			t.Errorf("%s printed to stdout: %s", command, result.Stdout)
		}
	}

	a.Env = []string{"ATOLL_CONFIG=" + a.Write("elsewhere/other.yaml", []byte("data: kept"))}
	Contains(t, a.Run("status"), filepath.Join("elsewhere", "kept"))
	a.Env = nil
	if err := os.Remove(filepath.Join(a.Dir, "atoll.yaml")); err != nil {
		t.Fatal(err)
	}
	Contains(t, a.Run("status"), "the defaults", "none yet")
}
