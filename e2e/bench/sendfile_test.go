package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// blobServer is a server of one large blob, in a network namespace.
type blobServer struct {
	*Process
	port int
}

// BenchmarkSendfile sets the rate of a large blob beside the processor time that it costs either
// end, on loopback and across a veth pair. One nginx copies through user space, in pieces of zot's size.
func BenchmarkSendfile(b *testing.B) {
	image := largeImage()
	path := layerPath(image)[0]
	near, far := vethPair(b)
	servers := serveInside(b, near, image)

	ways := []struct {
		name, host string
		client     namespace
	}{{"loopback", "127.0.0.1", near}, {"veth", nearAddress, far}}
	for _, way := range ways {
		for _, connections := range []int{1, 4} {
			var trials []trial
			for _, server := range servers {
				origin := fmt.Sprintf("http://%s:%d", way.host, server.port)
				awaitBlob(b, way.client, origin+path, image.Layers[0].Digest())
				trials = append(trials, server.trials(b, load{connections, []string{path}, bytesPerSecond}, way.client, origin)...)
			}
			reportSendfile(fmt.Sprintf("%s, %d", way.name, connections), medians(*rounds, trials...))
		}
	}
}

// serveInside starts Atoll, distribution, nginx, and nginx with no sendfile.
func serveInside(b *testing.B, inside namespace, image upstream.Artifact) []blobServer {
	path := layerPath(image)[0]
	up := upstream.Start(b)
	up.Push("library/app", "1", image)
	a := New(b, standIn(up)).Start()
	a.Get(readRepo + "manifests/1")
	a.Get(path)
	a.Stop()
	a.Configure(`listen: ["0.0.0.0:5001"]`, "offline: true")
	atoll := inside.background(b, Program(b, "atoll"), "serve", "--config", filepath.Join(a.Dir, "atoll.yaml"))

	data := b.TempDir()
	filling := startDistribution(b, data, "", "")
	push(b, "http://"+filling.Host+readRepo, "1", image)
	filling.Signal(syscall.SIGTERM)
	stock := inside.background(b, Program(b, "registry"), "serve", distributionConfig(b, data, "0.0.0.0:5002", "", ""))

	nginx := inside.background(b, Program(b, "nginx"), nginxArgs(b, map[string][]byte{path: image.Layers[0].Bytes()}, `
		server { listen 5003; }
		server { listen 5004; sendfile off; output_buffers 1 32k; }`)...)
	b.Cleanup(func() { nginx.Signal(syscall.SIGTERM) })
	return []blobServer{{atoll, 5001}, {stock, 5002}, {nginx, 5003}, {nginx, 5004}}
}

func awaitBlob(b *testing.B, from namespace, url string, want digest.Digest) {
	curl := from.command(Program(b, "curl"), "--silent", "--fail", "--noproxy", "*", "--retry", "30", "--retry-connrefused", url)
	if got := digest.FromString(NewClient(b, "nsenter").Run(curl...)); got != want {
		b.Fatalf("%s has other bytes", url)
	}
}

// trials returns three of one run of wrk: the rate, and the server's and the client's processor time for a gigabyte.
func (s blobServer) trials(b *testing.B, l load, from namespace, origin string) []trial {
	nsenter := NewClient(b, "nsenter")
	wrk := from.command(Program(b, "wrk"), l.args(nsenter, origin)...)
	var server, client float64
	rate := func() float64 {
		cmd := nsenter.Command(b.Context(), wrk...)
		before := processorTimeOf(b, s.Pid())
		output, err := cmd.Output()
		if err != nil {
			b.Fatal(err)
		}
		got := readWrk(b, origin, string(output))
		server = (processorTimeOf(b, s.Pid()) - before).Seconds() / got.Bytes * 1e9
		client = spent(cmd).Seconds() / got.Bytes * 1e9
		return got.Bytes / got.Microseconds * 1e6
	}
	return []trial{rate, func() float64 { return server }, func() float64 { return client }}
}

func spent(cmd *exec.Cmd) time.Duration {
	return cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// processorTimeOf returns that of a running process's threads, with that of its children.
func processorTimeOf(b *testing.B, pid int) (total time.Duration) {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*", pid)) // the pattern is valid
	for _, thread := range threads {
		stat, err := os.ReadFile(thread + "/schedstat")
		if err != nil {
			b.Fatal(err)
		}
		var running time.Duration
		if _, err := fmt.Sscan(string(stat), &running); err != nil {
			b.Fatal(err)
		}
		total += running
		children, err := os.ReadFile(thread + "/children")
		if err != nil {
			b.Fatal(err)
		}
		for child := range strings.FieldsSeq(string(children)) {
			id, _ := strconv.Atoi(child) // the kernel wrote it
			total += processorTimeOf(b, id)
		}
	}
	return total
}
