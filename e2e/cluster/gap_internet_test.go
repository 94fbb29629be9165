//go:build cluster

package cluster

import (
	"crypto/tls"
	"fmt"
	"maps"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"syscall"
	"testing"

	certutil "k8s.io/client-go/util/cert"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// The upstreams' names, which the world's own hosts file leads to internetIP.
const (
	chartsHost    = "charts.example.com"
	downloadsHost = "downloads.example.net"
	registryHost  = "registry.example.org"
	pauseHost     = "registry.k8s.io"

	internetIP = "127.0.0.2"
)

// What is published. Every chart is at 1.0.0.
const (
	// classicRepository has shop, whose archive is on downloadsHost. It vendors cache.
	classicRepository = "https://" + chartsHost + "/stable"

	// partsRepository has the dependencies: cache, db, queue and mailer.
	partsRepository = "https://" + chartsHost + "/parts"

	// ociRepository has api and worker, which are signed. They vendor queue and mailer, so their rewritten copies are not.
	ociRepository = "oci://" + registryHost + "/charts"

	// remoteManifest is the pod agent.
	remoteManifest = "https://" + downloadsHost + "/agent/v1/install.yaml"
)

// sitePods are what the repository brings up. Each has an image of its own name.
var sitePods = Args("agent api cache db mailer portal queue shop web worker")

func imageOf(pod string) string { return registryHost + "/apps/" + pod + ":1" }

func podManifest(name, image string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Pod
metadata: {name: %s}
spec:
  terminationGracePeriodSeconds: 0
  automountServiceAccountToken: false
  containers: [{name: main, image: %q}]
`, name, image)
}

// appChart is a chart of one pod.
func appChart(name string, dependencies ...upstream.Dependency) upstream.Chart {
	return upstream.Chart{Name: name, Version: "1.0.0", Dependencies: dependencies, Lock: dependencies != nil,
		Files: map[string]string{"templates/main.yaml": podManifest(name, imageOf(name))}}
}

func part(name string) upstream.Dependency {
	return upstream.Dependency{Name: name, Version: "1.0.0", Repository: partsRepository}
}

func vendoredPart(name string) upstream.Dependency {
	chart := appChart(name)
	dependency := part(name)
	dependency.Vendored = &chart
	return dependency
}

// internet is the upstreams, by HTTPS on port 443.
type internet struct {
	// env lets a program reach them and trust them.
	env []string

	apiDigest string // of the chart api's manifest
	publicKey string // of the signatures

	t         *testing.T
	front     *http.Server
	registry  *Registry
	charts    *upstream.Server
	downloads *upstream.Server
}

func startInternet(t *testing.T) *internet {
	t.Helper()
	in := &internet{t: t, registry: StartRegistry(t, t.TempDir()), charts: upstream.Start(t), downloads: upstream.Start(t)}
	in.serve(map[string]string{
		chartsHost:    in.charts.Host(),
		downloadsHost: in.downloads.Host(),
		registryHost:  in.registry.Host,
		pauseHost:     in.registry.Host,
	})
	in.publishImages()
	in.publishClassicCharts()
	in.publishSignedCharts()
	in.downloads.SetFile(strings.TrimPrefix(remoteManifest, "https://"+downloadsHost), []byte(podManifest("agent", imageOf("agent"))))
	return in
}

// serve puts each server on loopback behind its name.
func (in *internet) serve(servers map[string]string) {
	t := in.t
	names := slices.Sorted(maps.Keys(servers))
	addHosts(t, internetIP, names...)
	chain, key, err := certutil.GenerateSelfSignedCertKey(names[0], nil, names)
	if err != nil {
		t.Fatal(err)
	}
	certificate, err := tls.X509KeyPair(chain, key)
	if err != nil {
		t.Fatal(err)
	}
	in.env = []string{"NO_PROXY=*", "SSL_CERT_FILE=" + NewClient(t, "sh").Write("internet.crt", chain)}

	proxy := &httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: servers[r.In.Host]})
		r.SetXForwarded()
	}}
	in.front = serveOn(t, internetIP+":443", proxy, certificate)
}

// serveOn serves until the test ends, over TLS if there is a certificate.
func serveOn(t *testing.T, address string, handler http.Handler, certificates ...tls.Certificate) *http.Server {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil {
		t.Fatal(err)
	}
	if len(certificates) > 0 {
		listener = tls.NewListener(listener, &tls.Config{Certificates: certificates})
	}
	server := &http.Server{Handler: handler}
	go server.Serve(listener) //nolint:errcheck // it ends only by Close
	t.Cleanup(func() { server.Close() })
	return server
}

// addHosts gives an address names, in this world alone.
func addHosts(t *testing.T, ip string, names ...string) {
	t.Helper()
	const script = `hosts=$(mktemp -p /run); { cat /etc/hosts; echo "$1"; } >$hosts; chmod 644 $hosts; mount --bind $hosts /etc/hosts`
	NewClient(t, "sh").Run("-ec", script, "sh", ip+" "+strings.Join(names, " "))
}

func (in *internet) client(program string) *Client {
	c := NewClient(in.t, program)
	c.Env = slices.Clone(in.env)
	return c
}

// publishImages gives each image a command of its own, since a node takes those with one config for one.
func (in *internet) publishImages() {
	crane := in.client("crane")
	crane.Run("push", busyboxArchive(in.t, pauseImage, "sleep inf"), pauseImage)
	crane.Run("copy", pauseImage, emptyImage)
	for _, pod := range sitePods {
		crane.Run("mutate", emptyImage, "--env", "APP="+pod, "--tag", imageOf(pod))
	}
}

func (in *internet) publishClassicCharts() {
	for _, name := range Args("cache db queue mailer") {
		in.charts.AddChart("parts", appChart(name).Archive())
	}
	const archivePath = "/releases/shop-1.0.0.tgz"
	shop := appChart("shop", vendoredPart("cache")).Archive()
	in.downloads.SetFile(archivePath, shop)
	listed := in.charts.AddChart("stable", shop, func(e *upstream.Entry) { e.URLs = []string{"https://" + downloadsHost + archivePath} })
	in.charts.Script("GET "+listed, upstream.Always, upstream.Status(http.StatusNotFound))
}

// publishSignedCharts signs one chart in each of cosign's formats.
func (in *internet) publishSignedCharts() {
	cosign := in.client("cosign")
	cosign.Env = append(cosign.Env, "COSIGN_PASSWORD=")
	cosign.Run("generate-key-pair")
	in.publicKey = string(cosign.Read("cosign.pub"))

	publish := func(chart upstream.Chart, format string) (digest string) {
		helm := in.client("helm4")
		helm.Run("push", helm.Write("chart.tgz", chart.Archive()), ociRepository)
		repository := strings.TrimPrefix(ociRepository, "oci://") + "/" + chart.Name
		digest = strings.TrimSpace(in.client("crane").Run("digest", repository+":"+chart.Version))
		cosign.Run(Args("sign --yes --key cosign.key --use-signing-config=false --tlog-upload=false " + format + " " + repository + "@" + digest)...)
		return digest
	}
	in.apiDigest = publish(appChart("api", vendoredPart("queue")), "--new-bundle-format=true")
	publish(appChart("worker", vendoredPart("mailer")), "--new-bundle-format=false")
}

// stop leaves the names, at which nothing listens any more.
func (in *internet) stop() {
	in.front.Close()
	in.registry.Signal(syscall.SIGKILL)
	in.charts.Stop()
	in.downloads.Stop()
}
