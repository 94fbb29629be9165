//go:build cluster

package cluster

import (
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// engine is a Docker whose containers can reach their world.
type engine struct {
	t      *testing.T
	docker *Client
}

// withEngine is inWorld for a test that runs Atoll in a container.
func withEngine(t *testing.T, test func(t *testing.T, e engine), tools ...string) {
	t.Helper()
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		NewClient(t, "ip").Run("address", "add", nodeIP+"/32", "dev", "lo")
		e := engine{t: t, docker: startDocker(t)}
		e.importToolbox()
		test(t, e)
	}, tools...)
}

// importToolbox makes the image toolbox:1, which is busybox.
func (e engine) importToolbox() {
	busybox, err := os.ReadFile(Program(e.t, "busybox"))
	if err != nil {
		e.t.Fatal(err)
	}
	shell := NewClient(e.t, "sh")
	shell.Write("root/bin/busybox", busybox)
	shell.Run("-ec", `cd root; chmod +x bin/busybox; mkdir -m 1777 tmp
		for name in $(bin/busybox --list); do [ -e "bin/$name" ] || ln -s busybox "bin/$name"; done
		tar -cf ../toolbox.tar .`)
	e.docker.Run("import", filepath.Join(shell.Dir, "toolbox.tar"), "toolbox:1")
}

// lend returns the flags by which a toolbox gets programs of this machine, and their libraries.
func (e engine) lend(programs ...string) (flags []string) {
	for _, dir := range []string{"/lib", "/lib64"} {
		if _, err := os.Stat(dir); err == nil {
			flags = append(flags, "--volume", dir+":"+dir+":ro")
		}
	}
	for _, name := range programs {
		flags = append(flags, "--volume", Program(e.t, name)+":/usr/bin/"+name+":ro")
	}
	return flags
}

// client returns a program that talks to this Docker.
func (e engine) client(name string, env ...string) *Client {
	c := NewClient(e.t, name)
	c.Env = slices.Concat(e.docker.Env, env)
	return c
}

// compose returns a function that runs docker-compose on the repository's file, with the config in dir.
func (e engine) compose(dir string, env ...string) func(args ...string) string {
	c := e.client("docker-compose", append(env, noProxy, "ATOLL_BUILD=prebuilt", "ATOLL_CONFIG_DIR="+dir)...)
	return func(args ...string) string {
		e.t.Helper()
		return c.Run(append([]string{"--env-file", os.DevNull, "--file", filepath.Join(Root(), "docker-compose.yaml")}, args...)...)
	}
}

func (e engine) inspect(name, format string) string {
	e.t.Helper()
	return strings.TrimSpace(e.docker.Run("inspect", "--format", format, name))
}

// expose returns the URL at which containers reach an upstream.
func (e engine) expose(up *upstream.Server) string { return expose(e.t, up.Host()) }

// expose returns the URL at which containers and pods reach a server on loopback.
func expose(t *testing.T, host string) string {
	listener, err := net.Listen("tcp", nodeIP+":0")
	if err != nil {
		t.Fatal(err)
	}
	server := &http.Server{Handler: httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: host})}
	go server.Serve(listener) //nolint:errcheck // it ends only by Close
	t.Cleanup(func() { server.Close() })
	return "http://" + listener.Addr().String()
}

// publishShop adds the chart shop, which depends on db, and returns the config that mirrors it from charts.test.
func publishShop(up *upstream.Server) string {
	up.AddChart("", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	up.AddChart("", upstream.Chart{Name: "shop", Version: "1.0.0",
		Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://charts.test"}}}.Archive())
	return "charts: [{repo: https://charts.test, name: shop}]"
}

// resolveShop is a script that builds shop's dependencies from the container named atoll.
const resolveShop = `cd "$(mktemp -d)" && helm4 pull --repo http://atoll:5000/charts.test shop --untar &&
	helm4 dependency build shop --plain-http && cat shop/Chart.yaml && ls shop/charts`

// awaitPath waits until the Atoll at a.Host serves a path.
func awaitPath(t *testing.T, a *Atoll, path string) {
	t.Helper()
	Eventually(t, path, func() bool { return a.Has(path) })
}
