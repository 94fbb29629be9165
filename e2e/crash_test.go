package e2e

import (
	"bytes"
	"context"
	"flag"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net"
	"net/http"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

var (
	kills     = flag.Int("kills", 4, "how often the crash test kills the daemon")
	crashSeed = flag.Uint64("seed", 1, "the seed of the crash test")
)

// ledger is what the daemon has acknowledged, by "repository:tag".
type ledger struct {
	mu              sync.Mutex
	stored, deleted map[string]upstream.Artifact
}

func (l *ledger) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
}

// killsPerStore keeps the check after each kill, which reads the whole store, from growing without end.
const killsPerStore = 20

// killCounts is what a run has been through.
type killCounts struct{ inSync, withDamage, writes, deletes int }

// Each round kills the daemon, starts it again, checks the store and reads back every acknowledged write. It kills
// the process and not the machine, so the syncing of folders rests on a unit test.
func TestEveryAcknowledgedWriteSurvivesSIGKILL(t *testing.T) {
	t.Parallel()
	random := rand.New(rand.NewPCG(*crashSeed, 0))
	var counts killCounts
	for done := 0; done < *kills && !t.Failed(); done += killsPerStore {
		t.Run(fmt.Sprint("from kill ", done), func(t *testing.T) { killOnOneStore(t, random, min(killsPerStore, *kills-done), &counts) })
	}
	t.Logf("survived %d kills, %d of them during a sync and %d with damage on record, with %d writes and %d deletes acknowledged",
		*kills, counts.inSync, counts.withDamage, counts.writes, counts.deletes)
}

func killOnOneStore(t *testing.T, random *rand.Rand, rounds int, counts *killCounts) {
	up := upstream.Start(t)
	a := New(t)
	all := &ledger{stored: map[string]upstream.Artifact{}, deleted: map[string]upstream.Artifact{}}
	rotting := upstream.Chart{Name: "rotting", Version: "1.0.0"}.Archive()
	const rottingPath = "/registry.example/charts/rotting-1.0.0.tgz"
	up.PushChart("charts", rotting)
	for round := range rounds {
		synced := offerForSync(up, round)
		a.Configure(standIns(up), "onDemand: [registry.example]", "gc: {grace: 0s}",
			fmt.Sprintf(`images: [{repo: synced, tags: "^%d-"}]`, round), `charts: [{repo: "https://charts.example", name: web, images: none}]`)
		if round > 0 {
			flipBit(t, a, digest.FromBytes(rotting))
		}
		a.Start()
		if round == 0 {
			a.Get(rottingPath)
		}
		acked := &ledger{stored: map[string]upstream.Artifact{}, deleted: map[string]upstream.Artifact{}}
		var load sync.WaitGroup
		load.Go(func() { pushUntilKilled(a, round, acked) })
		load.Go(func() { pullUntilKilled(a, up, round, acked) })
		// Half the kills come early, when the sync is at work. The rest wait for garbage to collect.
		if round%2 == 1 {
			Eventually(t, "a delete", func() (done bool) { acked.update(func() { done = len(acked.deleted) > 0 }); return })
		}
		load.Go(func() { collectUntilKilled(a) })
		load.Go(func() { send(a, http.MethodGet, rottingPath, nil) }) // sets off the mending
		time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
		a.Daemon.Signal(syscall.SIGKILL)
		load.Wait()

		log := a.Daemon.Log()
		if !strings.Contains(log, "sync finished") {
			counts.inSync++
		}
		if strings.Contains(log, "stored content is damaged;") && !strings.Contains(log, "damage is mended") {
			counts.withDamage++
		}
		for tag, image := range synced {
			if strings.Contains(log, `subject="image docker.io/library/synced:`+tag+`"`) {
				acked.stored["docker.io/library/synced:"+tag] = image
			}
		}
		a.Configure(standIns(up), "onDemand: []") // only the mending asks the upstream
		a.Start()
		awaitIntact(t, a, rottingPath, rotting)
		a.Exit(0, Args("check"), ": 0 faults")
		acked.verify(t, a)
		verifyVisible(t, a, synced)
		a.Stop()
		maps.Copy(all.stored, acked.stored)
		maps.Copy(all.deleted, acked.deleted)
	}
	all.verify(t, a.Start())
	a.Stop()
	if err := Decode[AuditLog](t, a.Run("audit", "--json")).Explains(a.Data()); err != nil {
		t.Error(err)
	}
	counts.writes += len(all.stored)
	counts.deletes += len(all.deleted)
}

func (l *ledger) verify(t *testing.T, a *Atoll) {
	t.Helper()
	for name, image := range l.stored {
		if repo, tag, _ := strings.Cut(name, ":"); !servesComplete(a, repo, tag, image) {
			t.Fatalf("%s was acknowledged, and is not complete", name)
		}
	}
	for name := range l.deleted {
		repo, tag, _ := strings.Cut(name, ":")
		a.Expect(http.StatusNotFound, "/v2/"+repo+"/manifests/"+tag)
	}
}

// verifyVisible checks that whatever the sync has let be seen is whole, acknowledged or not.
func verifyVisible(t *testing.T, a *Atoll, synced map[string]upstream.Artifact) {
	t.Helper()
	for tag, image := range synced {
		if a.Has("/v2/docker.io/library/synced/manifests/"+tag) && !servesComplete(a, "docker.io/library/synced", tag, image) {
			t.Fatalf("synced:%s is tagged, and is not complete", tag)
		}
	}
	for _, entry := range indexEntries(t, a, "")["web"] {
		a.Get("/" + entry.URLs[0])
		a.Get("/charts.example/db-" + entry.Version + ".tgz")
	}
}

func offerForSync(up *upstream.Server, round int) map[string]upstream.Artifact {
	db := upstream.Chart{Name: "db", Version: fmt.Sprintf("1.%d.0", round)}
	up.AddChart("", db.Archive())
	up.AddChart("", upstream.Chart{Name: "web", Version: db.Version, Dependencies: []upstream.Dependency{
		{Name: "db", Version: db.Version, Repository: "https://charts.example", Vendored: &db},
	}}.Archive())
	images := map[string]upstream.Artifact{}
	for i := range 6 {
		tag := fmt.Sprintf("%d-%d", round, i)
		images[tag] = up.Push("library/synced", tag, upstream.Image{Seed: tag, Layers: 2, LayerSize: 16 << 10}.Index("linux/amd64", "linux/arm64"))
	}
	return images
}

// mostPerRound bounds the load, should the kill not come.
const mostPerRound = 500

// send returns the daemon's answer, or status 0 once it is gone.
func send(a *Atoll, method, path string, body []byte) (status int, location string) {
	request, _ := http.NewRequest(method, a.URL(path), bytes.NewReader(body))
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0, ""
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return 0, ""
	}
	return response.StatusCode, response.Header.Get("Location")
}

// pushUntilKilled pushes images as Docker does, and deletes every other one. With no grace
// period, the collector may take a part of one first: that push must then be refused.
func pushUntilKilled(a *Atoll, round int, l *ledger) {
	for i := range mostPerRound {
		tag := strconv.Itoa(round) + "-" + strconv.Itoa(i)
		image := upstream.Image{Seed: "pushed " + tag, LayerSize: 64 << 10}.Build()
		for _, blob := range image.Blobs() {
			_, upload := send(a, http.MethodPost, "/v2/pushed/blobs/uploads/", nil)
			send(a, http.MethodPatch, upload, blob.Bytes())
			send(a, http.MethodPut, upload+"?digest="+blob.Digest().String(), nil)
		}
		switch status, _ := send(a, http.MethodPut, "/v2/pushed/manifests/"+tag, image.Bytes()); {
		case status == 0:
			return
		case status != http.StatusCreated:
		case i%2 == 0:
			l.update(func() { l.stored["pushed:"+tag] = image })
		default:
			if status, _ := send(a, http.MethodDelete, "/v2/pushed/manifests/"+image.Digest().String(), nil); status == http.StatusAccepted {
				l.update(func() { l.deleted["pushed:"+tag] = image })
			}
		}
	}
}

// pullUntilKilled pulls images through. One that a client got whole counts as acknowledged.
func pullUntilKilled(a *Atoll, up *upstream.Server, round int, l *ledger) {
	for i := range mostPerRound {
		tag := strconv.Itoa(round) + "-" + strconv.Itoa(i)
		image := up.Push("demanded", tag, upstream.Image{Seed: "demanded " + tag, LayerSize: 64 << 10}.Build())
		paths := []string{"manifests/" + tag}
		for _, blob := range image.Blobs() {
			paths = append(paths, "blobs/"+blob.Digest().String())
		}
		for _, path := range paths {
			if status, _ := send(a, http.MethodGet, "/v2/registry.example/demanded/"+path, nil); status != http.StatusOK {
				return
			}
		}
		l.update(func() { l.stored["registry.example/demanded:"+tag] = image })
	}
}

// collectUntilKilled keeps the collector at work, through the daemon's socket as atoll gc does.
func collectUntilKilled(a *Atoll) {
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(context.Context, string, string) (net.Conn, error) {
		socket, err := filepath.EvalSymlinks(filepath.Join(a.Data(), "run", "control.sock"))
		if err != nil {
			return nil, err
		}
		return net.Dial("unix", socket)
	}}}
	for range mostPerRound {
		response, err := client.Post("http://atoll/gc", "application/json", strings.NewReader("{}"))
		if err != nil {
			return
		}
		_, _ = io.Copy(io.Discard, response.Body)
		response.Body.Close()
		time.Sleep(20 * time.Millisecond)
	}
}
