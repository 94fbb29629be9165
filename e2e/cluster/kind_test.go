//go:build cluster

package cluster

import (
	"fmt"
	"net"
	"os"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestSetupKindRunsAtollBesideACluster(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		b := newKindBed(e)
		nodes := []string{b.addNode("dev", "control-plane", kindsConfig), b.addNode("dev", "worker", withConfigPath)}
		balancer := b.addNode("dev", "external-load-balancer", "")
		Contains(t, e.client("kind").Run("get", "nodes", "--name", "dev"), append(nodes, balancer)...)
		const usersFile = nodeHosts + "/quay.io/hosts.toml"
		b.put(nodes[1], usersFile, "# mine")

		up := upstream.Start(t)
		up.RequireBasic("robot", "secret")
		up.Push("library/web", "1", upstream.Image{Seed: "web"}.Build())
		standIn := fmt.Sprintf("{url: %q, credentials: {username: robot, passwordEnv: TOKEN}}", e.expose(up))
		config := publishShop(up) + "\naddresses: []\nonDemand: [docker.io, quay.io]\nupstreams: {docker.io: " + standIn + ", charts.test: " + standIn + "}"
		a := New(t, config)
		a.Host = "localhost:5001"
		atoll := b.atoll(staticAtoll, "TOKEN=secret")
		atoll.Dir = a.Dir

		untouched := b.state(nodes...)
		b.unchanged(t, nodes, func() {
			atoll.Exit(0, Args("setup kind --dry-run"), "would make the image", "would start container atoll", "on node dev-worker", "would publish")
			taken, err := net.Listen("tcp", ":5000")
			if err != nil {
				t.Fatal(err)
			}
			defer taken.Close()
			atoll.Exit(1, Args("setup kind"), "port 5000 is in use", "--port")
			Lacks(t, e.docker.Run("volume", "list"), "atoll")
		})

		atoll.Exit(0, Args("setup kind --port 5001"), "each node has pulled", "localhost:5001/NAME", "http://atoll:5000/PATH", usersFile+" on node dev-worker is left as it is")
		Contains(t, b.hosting(), "host: localhost:5001", "hostFromClusterNetwork: atoll:5000")
		e.docker.Run("tag", "toolbox:1", "localhost:5001/app:1")
		e.docker.Run("push", "localhost:5001/app:1")
		e.docker.Run("rmi", "localhost:5001/app:1")
		for _, node := range nodes {
			b.pull(node, "localhost:5001/app:1")
			b.pull(node, "docker.io/library/web:1")
		}
		awaitPath(t, a, "/charts.test/shop-1.0.0.tgz")
		Contains(t, b.sh(nodes[1], resolveShop), "oci://atoll:5000/charts.test", "db-1.0.0.tgz")
		ca, firstImage := a.Get("/ca.crt"), e.inspect("atoll", "{{.Config.Image}}")

		b.unchanged(t, nodes, func() {
			atoll.Exit(0, Args("setup kind"), "nothing to change")
			b.atoll(staticAtoll).Exit(0, Args("setup kind"), "nothing to change") // with no config or password at hand
		})

		a.Configure(strings.Replace(config, ", quay.io]", "]", 1), "offline: true")
		Lacks(t, atoll.Exit(0, Args("setup kind"), "remove 1 file from "+nodeHosts+" on node dev-control-plane").Stdout, "replace")
		Contains(t, b.sh(nodes[0], "cat "+nodeHosts+"/docker.io/hosts.toml"), "server = 'http://atoll:5000'")

		// The container cannot see a file outside the config's folder.
		outside := "images: [{list: " + e.docker.Write("images.list", []byte("# none\n")) + "}]"
		good := a.Read("atoll.yaml")
		b.unchanged(t, nil, func() {
			a.Write("atoll.yaml", []byte(outside))
			atoll.Exit(1, Args("setup kind"), "images.list does not exist", "by relative paths", "the last container is left as it is")
			a.Write("atoll.yaml", []byte(string(good)+outside))
			atoll.Exit(1, Args("setup kind"), "fails in container atoll", "images.list does not exist")
		})
		a.Write("atoll.yaml", good)
		atoll.Exit(1, Args("setup kind --image toolbox:1"), "the last container runs again")
		a.Get("/v2/app/manifests/1")

		upgraded := b.atoll(anotherBuild(t))
		upgraded.Exit(0, Args("setup kind"), "make the image", "replace container atoll", "remove the image "+firstImage)
		if a.Get("/ca.crt") != ca || !a.Status().Offline {
			t.Error("the new container has lost the data or the config")
		}
		b.pull(nodes[0], "localhost:5001/app:1")

		b.unchanged(t, nodes, func() {
			atoll.Exit(0, Args("setup kind --remove --dry-run"), "would remove container atoll", "would remove the image")
		})
		a.Configure("schedul: 6h")
		atoll.Exit(0, Args("setup kind --remove"), "keeping its data in the volume atoll-kind")
		if left := b.state(nodes...); left != untouched {
			t.Errorf("the state was\n%s\nand is now\n%s", untouched, left)
		}
		Contains(t, e.docker.Run("volume", "list"), "atoll-kind")
		atoll.Exit(0, Args("setup kind --remove"), "nothing to change")
	}, kindTools...)
}

// anotherBuild returns a copy of the static binary that differs by a byte at its end.
func anotherBuild(t *testing.T) string {
	binary, err := os.ReadFile(staticAtoll)
	path := t.TempDir() + "/atoll"
	if err == nil {
		err = os.WriteFile(path, append(binary, 0), 0o755)
	}
	if err != nil {
		t.Fatal(err)
	}
	return path
}

func TestSetupKindMindsOtherClustersAndComposesContainer(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		b := newKindBed(e)
		atoll := b.atoll(staticAtoll)
		atoll.Exit(1, Args("setup kind"), "there is no kind cluster", "kind create cluster")
		one := b.addNode("one", "control-plane", kindsConfig)
		two := b.addNode("two", "control-plane", strings.Replace(withConfigPath, nodeHosts, "/etc/docker/certs.d", 1))
		atoll.Exit(1, Args("setup kind"), "several kind clusters", "one, two")
		atoll.Exit(1, Args("setup kind --name three"), `no kind cluster "three"`)
		atoll.Exit(1, Args("setup kind --name one --container "+two), "is not Atoll's image")

		// A container of the command's own goes with the last cluster, even a deleted one.
		e.docker.Run("load", "--input", imageArchive)
		atoll.Exit(0, Args("setup kind --name one --image atoll:local --container cache"), "start container cache")
		atoll.Exit(0, Args("setup kind --name two"), "/etc/docker/certs.d on node "+two)
		e.docker.Run("stop", two)
		atoll.Exit(1, Args("setup kind --name two"), "docker start "+two)
		atoll.Exit(0, Args("setup kind --name one --remove"), "container cache stays, since it also serves cluster two")
		e.docker.Run("rm", two)
		Lacks(t, atoll.Exit(0, Args("setup kind --name two --remove"), "remove container cache").Stdout, "remove the image")

		a := New(t, "addresses: []", "offline: true")
		a.Host = "localhost:5002"
		e.compose(a.Dir, "ATOLL_PORT=5002")("up", "--detach")
		Eventually(t, "Atoll", func() bool { return e.docker.Try("exec", "atoll", "atoll", "health").Code == 0 })
		b.kubectl.Run(Args("create configmap local-registry-hosting --namespace kube-public --from-literal mine=yes")...)
		b.unchanged(t, []string{one}, func() {
			atoll.Exit(1, Args("setup kind --port 5001"), "was not made by this command", "on port 5002")
			atoll.Exit(0, Args("setup kind --json"), "connect container atoll to the network kind", `"host": "localhost:5002"`, "is not Atoll's, and is left")
			e.docker.Run("tag", "toolbox:1", "localhost:5002/app:1")
			e.docker.Run("push", "localhost:5002/app:1")
			e.docker.Run("rmi", "localhost:5002/app:1")
			b.pull(one, "localhost:5002/app:1")
			Contains(t, b.sh(one, "cat "+nodeHosts+"/docker.io/hosts.toml"), "server = 'http://atoll:5000'")
			atoll.Exit(0, Args("setup kind"), "nothing to change")
			atoll.Exit(0, Args("setup kind --remove"), "disconnect container atoll")
		})

		e.docker.Run("network", "connect", "kind", "atoll")
		b.unchanged(t, []string{one}, func() {
			atoll.Run("setup", "kind")
			atoll.Run("setup", "kind", "--remove")
		})
		a.Get("/v2/app/manifests/1")

		a.WriteUsers("dev").Configure("addresses: []", "offline: true", "auth: {htpasswd: users, anonymous: none}")
		Eventually(t, "the need for a login", func() bool { return !a.Has("/v2/app/manifests/1") })
		atoll.Exit(0, Args("setup kind"), "each node has pulled", "pulls from Atoll need a login")
	}, kindTools...)
}
