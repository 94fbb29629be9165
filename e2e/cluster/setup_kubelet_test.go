//go:build cluster

package cluster

import (
	"fmt"
	"syscall"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// onNodeIP returns the config of an Atoll with one address, which is not loopback.
func onNodeIP(scheme string, port int) (config, host string) {
	host = fmt.Sprintf("%s:%d", nodeIP, port)
	return fmt.Sprintf("listen: ['$HOST', '%[1]s://%[2]s']\naddresses: ['%[1]s://%[2]s']", scheme, host), host
}

// podChart returns a chart of a pod and its service.
func podChart(name, image string, dependencies ...upstream.Dependency) upstream.Chart {
	return upstream.Chart{Name: name, Version: "1.0.0", Dependencies: dependencies, Lock: dependencies != nil, Files: map[string]string{
		"templates/main.yaml": fmt.Sprintf(`
apiVersion: v1
kind: Pod
metadata: {name: %[1]s, labels: {app: %[1]s}}
spec:
  containers: [{name: main, image: %[2]q, volumeMounts: [{name: www, mountPath: /www}]}]
  volumes: [{name: www, hostPath: {path: /run/www}}]
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 80}]}
`, name, image)}}
}

func TestAKubeletRunsAMirroredChartWithOnlyAtollToAsk(t *testing.T) {
	inWorld(t, func(t *testing.T) {
		k, sh := startKubernetes(t), NewClient(t, "busybox")
		sh.Run("sh", "-c", "mkdir /run/www && echo hello >/run/www/index.html")

		charts, images, crane := upstream.Start(t), StartRegistry(t, t.TempDir()), NewClient(t, "crane")
		for image, command := range map[string]string{"pause:3.10": "sleep inf", "library/shop:1": "httpd -f -h /www", "team/db:2": "httpd -f -v -h /www"} {
			crane.Run("push", busyboxArchive(t, image, command), images.Host+"/"+image)
		}
		db := podChart("db", "quay.io/team/db:2")
		charts.AddChart("parts", db.Archive())
		charts.AddChart("stable", podChart("shop", "shop:1", upstream.Dependency{Name: "db", Version: "1.0.0", Repository: "https://charts.test/parts", Vendored: &db}).Archive())

		site, host := onNodeIP("https", 5000)
		config := fmt.Sprintf(`
charts: [{repo: "https://charts.test/stable", name: shop}]
images: [%s]
upstreams: {charts.test: {url: %q}, docker.io: {url: %[3]q}, quay.io: {url: %[3]q}, registry.k8s.io: {url: %[3]q}}`, pauseImage, charts.URL(), "http://"+images.Host)
		a := New(t, site, config).Synced()
		charts.Stop()
		images.Signal(syscall.SIGKILL)
		a.Reload(site, config, "offline: true")
		a.Run("setup", "containerd", "--dir", k.hostsDir)

		k.client("helm4").Run("install", "shop", "oci://"+host+"/charts.test/stable/shop", "--ca-file", a.CAFile(), "--wait", "--timeout", "150s")
		Contains(t, k.ctr.Run("images", "list", "--quiet"), pauseImage, "docker.io/library/shop:1", "quay.io/team/db:2")
		for _, resource := range []string{"pod/shop", "service/db"} {
			url := "http://" + k.ip(resource)
			Eventually(t, resource, func() bool { return sh.Try("timeout", "2", "busybox", "wget", "-qO-", url).Stdout == "hello\n" })
		}

		k.importImage(busyboxArchive(t, "local.test/imported:1", "sleep inf"))
		k.kubectl.Run(Args("run imported --image local.test/imported:1 --image-pull-policy Never")...)
		checkArgoCD(t, k)
		k.await("wait --for condition=Ready --timeout 5s pod/imported")
		checkServiceAccountLogins(t, k)
	}, "argocd")
}
