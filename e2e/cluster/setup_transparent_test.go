//go:build cluster

package cluster

import (
	"fmt"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// serviceEnvironment returns the variables that a service's drop-ins give it, on a machine with no proxy of its own.
func serviceEnvironment(t *testing.T, service string) []string {
	const script = `settings() { cat "/etc/systemd/system/$1.service.d/"*.conf | sed -n "s/^$2//p"; }
		settings "$1" Environment= | tr -d '"'; settings "$1" EnvironmentFile=- | xargs -r cat`
	return append([]string{"HTTP_PROXY=", "HTTPS_PROXY="}, strings.Fields(NewClient(t, "sh").Run("-c", script, "sh", service))...)
}

// startOwnRegistry returns the name of an image in a registry of the site's, which Atoll does not know.
func startOwnRegistry(t *testing.T) string {
	own := upstream.Start(t)
	own.Push("mine", "1", upstream.Image{Seed: "mine"}.Build())
	return strings.Replace(own.Host(), "127.0.0.1", "own.test", 1) + "/mine:1"
}

func TestRuntimesPullByTheUpstreamsOwnNames(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		addNodeIP(t)
		overlay(t, "/opt", "/etc")
		sh, up := NewClient(t, "sh"), upstream.Start(t)
		sh.Env = []string{"ATOLL_USERNAME=dev", "ATOLL_PASSWORD=" + Password("dev")}
		hosts := sh.Write("hosts", []byte("127.0.0.1 localhost\n"))
		sh.Run("-c", `mount --bind "$1" /etc/hosts`, "sh", hosts)
		app := up.Push("library/app", "1", upstream.Image{Seed: "app"}.Build())

		config := fmt.Sprintf(`
listen: ['$HOST', '%[1]s:5000', '%[1]s:443']
addresses: ['http://%[1]s:5000', 'https://%[1]s']
transparent: true
images: [app:1, ghcr.io/library/app:1]
upstreams: {docker.io: {url: %[2]q}, ghcr.io: {url: %[2]q}}`, nodeIP, up.URL())
		a := New(t, config).WriteUsers("dev").Synced()
		up.Stop()
		own := startOwnRegistry(t)

		for _, way := range []struct{ name, flags, auth, dns string }{
			{name: "a proxy"},
			{name: "a proxy over HTTPS with a login", flags: "--address https://" + nodeIP, auth: "auth: {htpasswd: users, anonymous: none}"},
			{name: "DNS", flags: "--via dns", dns: nodeIP + " ghcr.io registry-1.docker.io\n"},
		} {
			t.Run(way.name, func(t *testing.T) {
				a.Reload(config, "offline: true # "+way.name, way.auth)
				sh.Write("hosts", []byte("127.0.0.1 localhost own.test\n"+way.dns))
				// follow runs setup, and the commands in its notes but for those that need systemd.
				follow := func(target, dir string) []string {
					setup := Args("setup " + target + " --dir " + dir + " --no-proxy own.test " + way.flags)
					a.Run(setup...)
					if way.auth != "" {
						sh.Run("-ec", notedCode(t, a, setup, "ATOLL_PASSWORD"))
					}
					if way.dns == "" {
						sh.Run("-ec", strings.ReplaceAll(notedCode(t, a, setup, "daemon-reload"), "systemctl", ":"))
					}
					return setup
				}

				follow("docker", "/etc/docker")
				docker := startDocker(t, serviceEnvironment(t, "docker")...)
				for _, name := range []string{"ghcr.io/library/app:1", "app:1"} {
					docker.Exit(0, []string{"pull", name}, app.Digest().String())
				}
				docker.Run("pull", own)
				engine{t: t, docker: docker}.importToolbox()
				Lacks(t, strings.ToLower(docker.Run(Args("run --rm toolbox:1 env")...)), "proxy")

				setup := follow("containerd", nodeHosts)
				crictl := startCRI(t, criConfig("")+notedCode(t, a, setup, "cri.v1.images"), serviceEnvironment(t, "containerd")...)
				if way.auth == "" {
					crictl.Run("pull", nodeIP+":5000/ghcr.io/library/app:1")
				}
				// Without this, the mirror would answer.
				sh.Run("-ec", `sed -i "s|//$1[:0-9]*'|//$1:1'|" "$2"/*.io/hosts.toml`, "sh", nodeIP, nodeHosts)
				for _, name := range []string{"ghcr.io/library/app:1", "app:1"} {
					crictl.Run("pull", name)
				}
				sh.Run("-c", "rm -r "+nodeHosts)
			})
		}
	}, criTools...)
}
