//go:build cluster

package cluster

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

// followTutorial takes each step of docs/tutorial.md in a home folder of its own, and compares what is
// printed with the page. profile is a script that makes atoll the installed one.
func followTutorial(t *testing.T, docker *Client, profile string) {
	t.Helper()
	in := publishPodinfo(t)
	reader := newReader(t, in, docker, profile)
	var daemon *Process
	for _, step := range manual.Steps(t, "docs/tutorial.md") {
		if step.Heading == "Cut the network" {
			in.front.Close()
		}
		switch {
		case step.File != "":
			reader.Write(step.File, []byte(strings.ReplaceAll(step.Content, "amd64", runtime.GOARCH)))
		case step.Command == "atoll serve":
			daemon = reader.Background("-c", "exec "+step.Command)
			Eventually(t, step.Command, func() bool { return step.Shows(daemon.Log()) })
		default:
			runStep(t, reader, step)
		}
	}
	if code := daemon.Signal(syscall.SIGTERM); code != 0 {
		t.Errorf("atoll serve ended with code %d", code)
	}
}

// runStep leaves the reader in the folder that the command changes to.
func runStep(t *testing.T, reader *Client, step manual.Step) {
	t.Helper()
	result := reader.Try("-c", `trap 'echo -n "$PWD" >~/folder' EXIT`+"\n"+step.Command)
	if failed := result.Code != 0; failed != step.Fails() || !step.Shows(result.Output()) {
		t.Fatalf("%s: %s ended with code %d, and printed\n%s\nThe page shows\n%s",
			step.Place, step.Command, result.Code, result.Output(), strings.Join(step.Output, "\n"))
	}
	reader.Dir = reader.Run("-c", "cat ~/folder")
}

// newReader returns a shell that has the programs which the tutorial asks for, and trusts the upstreams.
func newReader(t *testing.T, in *internet, docker *Client, profile string) *Client {
	t.Helper()
	reader := in.client("bash")
	home := reader.Dir
	reader.Run("-ec", `mkdir -p bin .docker/cli-plugins
		ln -s "$1" bin/helm
		ln -s "$2" .docker/cli-plugins/docker-compose
		cp "$SSL_CERT_FILE" internet.crt`, "bash", Program(t, "helm4"), Program(t, "docker-compose"))
	// With a space at its end, an alias lets the next word be one too.
	profileFile := reader.Write("profile", []byte("shopt -s expand_aliases\nalias exec='exec '\n"+profile))
	reader.Env = slices.Concat(reader.Env, docker.Env, []string{
		"HOME=" + home,
		"PATH=" + filepath.Join(home, "bin") + ":/usr/local/bin:/usr/bin:/bin",
		"SSL_CERT_FILE=" + filepath.Join(home, "internet.crt"),
		"BASH_ENV=" + profileFile,
	})
	return reader
}

// publishPodinfo puts stand-ins under the tutorial's names. The chart names the images that podinfo 6.9.0 does.
func publishPodinfo(t *testing.T) *internet {
	t.Helper()
	const image = "ghcr.io/stefanprodan/podinfo:6.9.0"
	in := &internet{t: t, registry: StartRegistry(t, t.TempDir())}
	in.serve(map[string]string{"ghcr.io": in.registry.Host, "registry-1.docker.io": in.registry.Host})

	// As the first process, httpd would ignore the signal that stops its container.
	sh := NewClient(t, "sh")
	sh.Write("start", []byte("trap exit TERM; /busybox httpd -f -p 9898 & wait"))
	sh.Write("readyz", []byte("{\n  \"status\": \"OK\"\n}"))
	sh.Run("-c", "tar -cf site.tar start readyz")
	crane := in.client("crane")
	crane.Run("push", busyboxArchive(t, image, "sh /start"), image)
	crane.Run("append", "--base", image, "--new_layer", filepath.Join(sh.Dir, "site.tar"), "--new_tag", image)

	chart := upstream.Chart{Name: "podinfo", Version: "6.9.0", Files: map[string]string{
		"values.yaml":          "redis: {enabled: false}",
		"templates/main.yaml":  podManifest("podinfo", image),
		"templates/redis.yaml": "{{ if .Values.redis.enabled }}\n" + podManifest("redis", "redis:7.0.7") + "{{ end }}",
	}}
	crane.Run("mutate", image, "--env", "APP=redis", "--tag", "ghcr.io/library/redis:7.0.7") // both hosts are one registry
	for test, name := range map[string]string{
		"service": "curlimages/curl:7.69.0",
		"jwt":     "giantswarm/tiny-tools",
		"grpc":    "stefanprodan/grpc_health_probe:v0.3.0",
	} {
		chart.Files["templates/"+test+".yaml"] = podManifest(test, name)
		crane.Run("mutate", image, "--env", "APP="+test, "--tag", "ghcr.io/"+name)
	}
	helm := in.client("helm4")
	helm.Run("push", helm.Write("podinfo.tgz", chart.Archive()), "oci://ghcr.io/stefanprodan/charts")
	return in
}
