package e2e

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	// rangedSize is the least that comes in ranges, of which it has eight.
	rangedSize = 32 << 20
	// beforeKill is how much of each range is sent before a kill.
	beforeKill = 1 << 20
	syncsModel = "images: [registry.example/model:1]"
)

// rangedLayer has other bytes at each range's start, so that one in the wrong place shows.
var rangedLayer = sync.OnceValue(func() upstream.Blob {
	content := make([]byte, rangedSize)
	for offset := 0; offset < rangedSize; offset += 4096 {
		copy(content[offset:], fmt.Sprint(offset))
	}
	return upstream.NewBlob("application/octet-stream", content)
})

func upstreamWithModel(t *testing.T) *upstream.Server {
	up := upstream.Start(t)
	up.Push("model", "1", upstream.Manifest{Layers: []upstream.Blob{rangedLayer()}}.Build())
	return up
}

func leftovers(a *Atoll) []string {
	files, _ := filepath.Glob(filepath.Join(a.Data(), "atoll/partial/*"))
	return files
}

// killHalfway kills the process that begin returns, once it has the start of each of eight ranges.
func killHalfway(t *testing.T, up *upstream.Server, a *Atoll, pattern string, begin func() *Process) {
	t.Helper()
	up.Script(pattern, upstream.Always, upstream.Stall(beforeKill))
	process := begin()
	Eventually(t, "the start of each range", func() bool {
		files := leftovers(a)
		if len(files) != 2 {
			return false
		}
		notes, _ := os.ReadFile(files[1])
		return strings.Count(string(notes), "start") == 8 && allocated(files[0]) >= 8*beforeKill
	})
	process.Signal(syscall.SIGKILL)
	up.ClearScript()
	up.ResetTraffic()
}

func allocated(file string) int64 {
	var stat syscall.Stat_t
	_ = syscall.Stat(file, &stat)
	return stat.Blocks * 512
}

func killSync(t *testing.T, up *upstream.Server, a *Atoll, pattern string) {
	t.Helper()
	killHalfway(t, up, a, pattern, func() *Process { return a.Background("sync") })
}

func wantResumed(t *testing.T, up *upstream.Server, a *Atoll) {
	t.Helper()
	const unnoted = 1 << 20
	if served := up.BytesServed(blobGETs(rangedLayer())); served > rangedSize-8*beforeKill+unnoted || len(leftovers(a)) > 0 {
		t.Errorf("%d bytes were downloaded after the kill, and %v is left", served, leftovers(a))
	}
}

// pullLayer reads the layer through Atoll, and checks it.
func pullLayer(a *Atoll) error {
	response, err := http.Get(a.URL(blobPath("model", rangedLayer())))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	verifier := rangedLayer().Digest().Verifier()
	if _, err := io.Copy(verifier, response.Body); err != nil || verifier.Verified() {
		return err
	}
	panic("a client got a whole wrong layer, with " + response.Status)
}

func TestAKilledSyncGoesOnWithWhatHadArrived(t *testing.T) {
	t.Parallel()
	up := upstreamWithModel(t)
	a := New(t, syncsModel, standIns(up))
	killSync(t, up, a, blobGETs(rangedLayer()))
	a.Exit(1, Args("verify"))
	a.Exit(0, Args("gc"), "0 abandoned uploads")
	a.Run("sync")
	wantResumed(t, up, a)
	a.Run("check")
}

func TestAKilledDaemonGoesOnWithALayerThatAClientWaitsFor(t *testing.T) {
	t.Parallel()
	up := upstreamWithModel(t)
	a := New(t, onDemandBoth, standIns(up)).Start()
	killHalfway(t, up, a, blobGETs(rangedLayer()), func() *Process {
		a.Get(manifestPath("model", "1"))
		body := streamer{t, &http.Client{}, a.URL(""), 1}.open(blobPath("model", rangedLayer()), "", http.StatusOK)
		if _, err := io.CopyN(io.Discard, body, beforeKill); err != nil {
			t.Fatal(err)
		}
		return a.Daemon
	})
	if err := pullLayer(a.Start()); err != nil {
		t.Fatal(err)
	}
	wantResumed(t, up, a)
}

func TestADamagedKeptPartIsFetchedAgain(t *testing.T) {
	t.Parallel()
	const url = "https://charts.example/model.bin"
	pinned := fmt.Sprintf("files: [{url: %q, sha256: %s}]", url, rangedLayer().Digest().Encoded())
	for config, pattern := range map[string]string{syncsModel: blobGETs(rangedLayer()), pinned: "GET /model.bin"} {
		up := upstreamWithModel(t)
		up.SetFile("/model.bin", rangedLayer().Bytes())
		a := New(t, config, standIns(up))
		killSync(t, up, a, pattern)
		file, err := os.OpenFile(leftovers(a)[0], os.O_WRONLY, 0)
		if err != nil {
			t.Fatal(err)
		}
		_, _ = file.WriteAt([]byte("damage"), 100)
		file.Close()
		a.Run("sync")
		a.Run("check")
	}
}

func TestRangesWithWrongBytesGiveWayToOneStream(t *testing.T) {
	t.Parallel()
	up := upstreamWithModel(t)
	up.Script(blobGETs(rangedLayer()), 8, upstream.Corrupt())
	a := New(t, onDemandBoth, standIns(up)).Start()
	a.Get(manifestPath("model", "1"))
	Eventually(t, "the layer", func() bool { return pullLayer(a) == nil })
	if asked := up.Matching(blobGETs(rangedLayer())); len(asked) != 9 || asked[8].Header.Get("Range") != "" {
		t.Errorf("the upstream was asked for %v", asked)
	}
}

func TestWhatAKillLeftGoesByGCOrForTheReserve(t *testing.T) {
	t.Parallel()
	up := upstreamWithModel(t)
	for setting, command := range map[string]string{"gc: {grace: 0s}": "gc", atReserve: "check"} {
		a := New(t, syncsModel, standIns(up))
		killSync(t, up, a, blobGETs(rangedLayer()))
		a.Configure(setting)
		a.Run(command)
		if left := leftovers(a); len(left) > 0 {
			t.Errorf("with %s, %s leaves %v", setting, command, left)
		}
	}
}
