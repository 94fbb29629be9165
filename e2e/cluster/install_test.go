//go:build cluster

package cluster

import (
	"fmt"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

// installCommands returns a section's commands from the manual, for this processor.
func installCommands(t *testing.T, section string) string {
	t.Helper()
	return strings.ReplaceAll(manual.Example(t, "install.md#"+section, "sh"), "amd64", runtime.GOARCH)
}

// checkMainJob has start run an installed Atoll on localhost:5000 with a config. That must sync a
// chart with a dependency and an image, and serve them once the upstream is gone. The world needs nodeIP.
func checkMainJob(t *testing.T, version string, start func(config string)) {
	t.Helper()
	up, image := upstream.Start(t), upstream.Image{Seed: "web"}.Build()
	up.Push("library/web", "1", image)
	up.AddChart("", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
	up.AddChart("", upstream.Chart{Name: "shop", Version: "1.0.0", Images: []string{"web:1"}, Lock: true,
		Dependencies: []upstream.Dependency{{Name: "db", Version: "1.0.0", Repository: "https://charts.test"}}}.Archive())
	start(fmt.Sprintf("charts: [{repo: https://charts.test, name: shop}]\nupstreams: {charts.test: {url: %q}, docker.io: {url: %[1]q}}\n", expose(t, up.Host())))

	a, helm, crane := New(t), NewClient(t, "helm4"), NewClient(t, "crane")
	a.Host = "localhost:5000"
	Eventually(t, "Atoll", func() bool { return crane.Try("catalog", a.Host).Code == 0 })
	if report := a.AwaitSync(); len(report.Failures) > 0 {
		t.Fatalf("the sync failed: %+v", report.Failures)
	}
	up.Stop()

	helm.Run("pull", "--repo", a.URL("/charts.test"), "shop", "--untar")
	helm.Run("dependency", "build", "shop", "--plain-http")
	helm.Run("show", "chart", "shop/charts/db-1.0.0.tgz")
	crane.Run("pull", a.Host+"/docker.io/library/web:1", "web.tar")
	crane.Run("validate", "--tarball", "web.tar")
	if got := Decode[struct{ Version string }](t, a.Get("/api/v1/status")).Version; got != version {
		t.Errorf("the daemon's version is %s, want %s", got, version)
	}
}

func TestAtollWorksWhenInstalledFromTheArchive(t *testing.T) {
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		sh := newMachine(t)
		sh.Run("-ec", installCommands(t, "Checksums")+installCommands(t, "Archive")+`
			atoll status
			grep -A3 '^==== helm.sh/helm/v3 ' NOTICES | grep 'Apache License'
			for shell in bash zsh fish; do atoll completion $shell | cmp - completions/atoll.$shell; done
			for file in LICENSE README.md atoll.yaml docs/install.md docs/atoll.schema.json deploy/grafana/dashboard.json; do cmp $file "$1/$file"; done`, "sh", Root())
		sh.Exit(0, []string{"-c", "atoll --version"}, " "+sourceVersion(t)+"\n")
		followTutorial(t, startDocker(t), "")
	})
}

func TestAtollWorksWhenInstalledFromTheDebWhichNeverDeletesData(t *testing.T) {
	needRelease(t)
	inWorld(t, func(t *testing.T) {
		addNodeIP(t)
		sh, install := newMachine(t), installCommands(t, "Debian package")
		sh.Run("-ec", install+`
			atoll completion bash | cmp - /usr/share/bash-completion/completions/atoll
			grep '^==== Go ' /usr/share/doc/atoll/NOTICES
			test -L /etc/systemd/system/multi-user.target.wants/atoll.service
			runuser -u atoll -- atoll gc --config /etc/atoll/atoll.yaml`)
		checkMainJob(t, sourceVersion(t), func(config string) {
			sh.Run("-ec", `echo "$1" >>/etc/atoll/atoll.yaml; `+noProxy+` systemctl start atoll`, "sh", config)
		})
		Contains(t, sh.Run("-c", "stat -c '%U %A' /var/lib/atoll /usr/bin/atoll /etc/atoll/atoll.yaml"), "atoll drwxr-x---\nroot -rwxr-xr-x\nroot -rw-r--r--\n")
		followTutorial(t, startDocker(t), "") // beside the service

		const verify = "runuser -u atoll -- atoll verify --config /etc/atoll/atoll.yaml\n"
		sh.Run("-ec", "systemctl stop atoll; cp /etc/atoll/atoll.yaml edited.yaml; rm /etc/systemd/system/multi-user.target.wants/atoll.service")
		for _, step := range []string{"true", "dpkg --remove atoll; test ! -e /usr/bin/atoll"} {
			sh.Run("-ec", step+"\n"+install+verify+"cmp edited.yaml /etc/atoll/atoll.yaml; test ! -L /etc/systemd/system/multi-user.target.wants/atoll.service")
		}
		sh.Exit(0, []string{"-ec", "dpkg --purge atoll; test ! -e /etc/atoll"}, "rm -r /var/lib/atoll")
		sh.Run("-ec", install+"cp edited.yaml /etc/atoll/atoll.yaml\n"+verify)
	})
}

func TestAtollWorksWhenInstalledFromTheImage(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		version := sourceVersion(t)
		t.Run("docker", func(t *testing.T) {
			sh := engine{t: t, docker: e.docker}.client("sh")
			checkMainJob(t, version, func(config string) {
				sh.Write("config/atoll.yaml", []byte(config))
				// This Docker has no default network.
				sh.Run("-ec", `docker network create own; ln -s "$1"/* .; `+strings.Replace(installCommands(t, "Image"), "docker run", "docker run --network own", 1), "sh", distDir)
			})
			sh.Run("-ec", "docker cp atoll:/licenses .; grep '^==== Go ' licenses/NOTICES; grep 'Apache License' licenses/LICENSE; docker rm --force atoll")
			alias := manual.Example(t, "tutorial.md#Tutorial", "sh")
			followTutorial(t, e.docker, strings.Replace(alias, "docker run", "docker run -e SSL_CERT_FILE", 1))
		})
		t.Run("containerd", func(t *testing.T) {
			ctr := startContainerd(t).ctr
			ctr.Run("images", "import", "--snapshotter", "native", distFile(t, "*.image.tar"))
			checkMainJob(t, version, func(config string) {
				folder := filepath.Dir(ctr.Write("config/atoll.yaml", []byte(config)))
				ctr.Run("run", "--detach", "--net-host", "--snapshotter", "native",
					"--mount", "type=bind,options=rbind:ro,dst=/etc/atoll,src="+folder, "docker.io/library/atoll:"+version, "atoll")
				t.Cleanup(func() { ctr.Try("tasks", "delete", "--force", "atoll") }) // its cgroup would outlast the world
			})
		})
	})
}

func TestAtollWorksWhenInstalledFromAGitURL(t *testing.T) {
	needRelease(t) // which compiles the dependencies, with no limit on time
	// go install reads the go.mod of every module in the graph, which a build need not have fetched.
	if output, err := Go("mod", "graph").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	inWorld(t, func(t *testing.T) {
		addNodeIP(t)
		sh := newDeveloper(t)
		version := sourceVersion(t) + "+" + sh.Run("-c", "git -C origin.git rev-parse main")[:12]
		sh.Env = append(sh.Env, "GOFLAGS=-ldflags=-s")
		sh.Run("-ec", `git clone --quiet "file://$PWD/origin.git" clone; cd clone; make build`)
		// The dependencies are compiled already, as a release's. Atoll is compiled anew, and quickly.
		sh.Env = append(sh.Env, "CGO_ENABLED=0", "GOFLAGS=-ldflags=-s -trimpath '-gcflags=github.com/atoll/atoll/...=-N -l -dwarf=false'")
		sh.Run("-ec", `export GOPRIVATE=github.com/atoll/atoll GOBIN="$PWD/installed"
			git config --global "url.file://$PWD/origin.git.insteadOf" "https://$GOPRIVATE"
			`+installCommands(t, "From source"))
		for _, path := range []string{"clone/bin/atoll", "installed/atoll"} {
			sh.Exit(0, []string{"-c", path + " --version"}, " "+version+"\n")
		}
		t.Run("git clone", func(t *testing.T) {
			atoll := NewClient(t, filepath.Join(sh.Dir, "clone/bin/atoll"))
			atoll.Env = []string{noProxy}
			checkMainJob(t, version, func(config string) {
				atoll.Write("atoll.yaml", []byte(config))
				atoll.Background("serve")
			})
		})
		followTutorial(t, startDocker(t), "PATH="+filepath.Join(sh.Dir, "installed")+":$PATH")
	})
}
