//go:build cluster

package cluster

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	proxyPassword = "s3cret"

	// setupKind names an image, since making one takes seconds.
	setupKind = "setup kind --image atoll:local"
)

// byTransferService changes a node's config so that it pulls by that service, which knows only the default snapshotter.
var byTransferService = strings.NewReplacer("layers = true", "layers = false", "native", "overlayfs").Replace

// startProxy runs a proxy for one upstream, which it alone knows as hub.test. It returns
// its port, and the count of the other requests that it got.
func startProxy(t *testing.T, up *upstream.Server) (port int, strays *atomic.Int32) {
	listener, err := net.Listen("tcp", ":0")
	if err != nil {
		t.Fatal(err)
	}
	strays = new(atomic.Int32)
	forward := httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) { r.Out.URL.Host = up.Host() }}
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		login := http.Request{Header: http.Header{"Authorization": r.Header["Proxy-Authorization"]}}
		if _, password, _ := login.BasicAuth(); r.Host != "hub.test" || password != proxyPassword {
			strays.Add(1)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		forward.ServeHTTP(w, r)
	})}
	go server.Serve(listener) //nolint:errcheck // it ends only by Close
	t.Cleanup(func() { server.Close() })
	return listener.Addr().(*net.TCPAddr).Port, strays
}

func TestSetupKindMendsNodesAndProvesItBehindAProxy(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		b, up := newKindBed(e), upstream.Start(t)
		up.Push("library/web", "1", upstream.Image{Seed: "web"}.Build())
		port, strays := startProxy(t, up)
		e.docker.Run("load", "--input", imageArchive)
		a := New(t, "addresses: []", "offline: true")
		a.Host = "localhost:5000"
		atoll := b.atoll(staticAtoll, fmt.Sprintf("http_proxy=http://me:%s@127.0.0.1:%d", proxyPassword, port))
		atoll.Dir = a.Dir

		transfer := b.addNode("dev", "control-plane", byTransferService(kindsConfig))
		older := b.addNode("dev", "worker", kindsConfig, "--env", fmt.Sprintf("HTTP_PROXY=http://%s:%d", nodeIP, port), "--env", "NO_PROXY=corp.test")
		b.claimContainerd(older, "v2.1.4")
		nodes := []string{transfer, older}
		untouched := b.content(nodes...)

		b.unchanged(t, nodes, func() {
			atoll.Exit(0, Args(setupKind+" --dry-run"), "would set config_path to "+nodeHosts+" on node "+transfer, "and add atoll to NO_PROXY on node "+older)
		})
		first := atoll.Exit(0, Args(setupKind), "each node has pulled", fmt.Sprint("behind the proxy host.docker.internal:", port), "also listen on Docker's bridge")
		Lacks(t, first.Output()+e.inspect("atoll", "{{.Config.Labels}}"), proxyPassword)
		Contains(t, b.sh(older, "cat /proc/$(cat /run/pid)/environ"), "NO_PROXY=corp.test,atoll")
		Lacks(t, e.docker.Run("exec", "atoll", "atoll", "status", "--json"), "test-image")
		b.unchanged(t, nodes, func() { atoll.Exit(0, Args(setupKind), "nothing to change", "each node has pulled") })

		// Only the proxy knows the upstream.
		a.Configure("addresses: []", "onDemand: [docker.io]", "upstreams: {docker.io: {url: 'http://hub.test'}}")
		awaitPath(t, a, "/v2/docker.io/library/web/manifests/1")
		if strays.Load() > 0 {
			t.Errorf("the proxy got %d requests that were not Atoll's for its upstream", strays.Load())
		}
		atoll.Env = b.atoll(staticAtoll).Env
		atoll.Exit(0, Args(setupKind), "replace container atoll", "with no proxy")
		Lacks(t, e.inspect("atoll", "{{.Config.Env}}"), proxyPassword)

		atoll.Exit(0, Args("setup kind --remove"), "put config_path back and put NO_PROXY back on node "+older)
		b.checkContent(untouched, nodes...)
		e.docker.Run("rm", "--force", older)
		checkNodesThatCannotBeMended(t, b, atoll, transfer)
		checkContainerd1IsMended(b, atoll, transfer)
	}, kindTools...)
}

func checkNodesThatCannotBeMended(t *testing.T, b kindBed, atoll *Client, node string) {
	const mirrors = "[plugins.'io.containerd.grpc.v1.cri'.registry.mirrors.'docker.io']\nendpoint = ['http://cache.test']\n"
	const importing = "version = 2\nimports = ['/etc/containerd/more.toml']\n"
	b.configure(node, kindsConfig+mirrors)
	b.unchanged(t, []string{node}, func() {
		if printed := atoll.Exit(1, Args(setupKind), "has registry.mirrors").Stdout; printed != manual.Example(t, "kind.md#Older nodes", "yaml") {
			t.Errorf("the cluster config is not the manual's:\n%s", printed)
		}
	})

	mounted := b.docker.Write("mounted.toml", nil)
	mounting := b.addNode("mounting", "control-plane", "version = 2", "--volume", mounted+":"+nodeConfigFile)
	before := b.content(mounting)
	atoll.Exit(1, Args(setupKind+" --name mounting"), "the node is as it was", "containerdConfigPatches")
	b.checkContent(before, mounting)
	b.docker.Run("rm", "--force", mounting)

	// containerd refuses a config_path beside the imported mirrors.
	b.put(node, "/etc/containerd/more.toml", "version = 2\n"+mirrors)
	b.configure(node, importing)
	before = b.content(node)
	atoll.Exit(1, Args(setupKind), "runs without its CRI", "the node is as it was", "containerdConfigPatches")
	b.checkContent(before, node)

	// Only the pull can tell that an imported file takes the transfer service back to a list.
	b.put(node, "/etc/containerd/more.toml", strings.Replace(byTransferService(withConfigPath), nodeHosts, nodeHosts+":/etc/docker/certs.d", 1))
	Lacks(t, atoll.Exit(1, Args(setupKind), "cannot pull through Atoll", "any file that it imports").Stdout, "pulls through")
	atoll.Run("setup", "kind", "--remove")
}

func checkContainerd1IsMended(b kindBed, atoll *Client, node string) {
	b.sh(node, "rm /usr/local/bin/containerd") // Debian's is next on PATH
	b.configure(node, kindsConfig)
	const usersFile = nodeHosts + "/localhost_5000_/hosts.toml"
	b.put(node, usersFile, "[host.'http://kind-registry.test:5000']")
	atoll.Exit(1, Args(setupKind), "done: set config_path", "your "+usersFile+" decides")
	b.sh(node, "rm -r ${1%/*}", usersFile)
	atoll.Exit(0, Args(setupKind), "each node has pulled")
}
