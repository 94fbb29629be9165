//go:build cluster

package cluster

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/manual"
	"github.com/atoll/atoll/e2e/upstream"
)

// imageSettings is all of an image's config that decides how it runs.
const imageSettings = `{{with .Config}}{{json .Entrypoint}} {{json .Cmd}} {{.User}} {{.WorkingDir}} {{json .Env}}
{{json .ExposedPorts}} {{json .Volumes}} {{json .Healthcheck}} {{index .Labels "org.opencontainers.image.title"}}{{end}}`

func TestComposeServesTheHostAndOtherContainersAndKeepsItsData(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		up := upstream.Start(t)
		charts := publishShop(up)
		// The config's listen and data are the host's, and its time zone is not in the image.
		forTheHost := fmt.Sprintf("listen: [127.0.0.1:81]\ndata: /srv/atoll\naddresses: []\nschedule: CRON_TZ=Asia/Tokyo 0 3 * * *\nupstreams: {charts.test: {url: %q}}", e.expose(up))
		a := New(t, forTheHost)
		a.Host = "localhost:5000"
		compose := e.compose(a.Dir)
		compose("up", "--build", "--detach", "--wait")
		Contains(t, e.docker.Run("port", "atoll"), "5000/tcp -> 127.0.0.1:5000")

		a.Configure(forTheHost, charts)
		awaitPath(t, a, "/charts.test/shop-1.0.0.tgz")
		ca := a.Get("/ca.crt")
		Contains(t, e.docker.Run("exec", "atoll", "atoll", "status"), "charts.test/shop")

		up.Stop()
		compose("down")
		compose("up", "--detach")
		Eventually(t, "Atoll", func() bool { return e.docker.Try("exec", "atoll", "atoll", "health").Code == 0 })
		if a.Get("/ca.crt") != ca {
			t.Error("the CA has changed")
		}
		Contains(t, e.docker.Run(slices.Concat(Args("run --rm --network atoll_default"), e.lend("helm4"), []string{"toolbox:1", "sh", "-c", resolveShop})...),
			"oci://atoll:5000/charts.test", "db-1.0.0.tgz")
		Contains(t, NewClient(t, "helm4").Run("show", "chart", "oci://localhost:5000/charts.test/shop", "--ca-file", a.Write("ca.crt", []byte(ca))),
			"oci://localhost:5000/charts.test")

		a.Configure("schedul: 6h")
		e.docker.Exit(0, Args("exec atoll atoll health"), "ready")

		built := e.inspect("atoll:local", imageSettings)
		e.docker.Run("load", "--input", imageArchive)
		if packed := e.inspect("atoll:local", imageSettings); packed != built {
			t.Errorf("the Dockerfile gives\n%s\nand make image gives\n%s", built, packed)
		}
	})
}

func TestTheArchiveRunsWithNoConfigAndCanBeDerivedFrom(t *testing.T) {
	withEngine(t, func(t *testing.T, e engine) {
		e.docker.Run("load", "--input", imageArchive)
		e.docker.Run(Args("run --detach --name bare --network host --read-only --cap-drop ALL --volume fresh:/data atoll:local")...)
		Eventually(t, "Atoll", func() bool { return e.docker.Try("exec", "bare", "atoll", "health").Code == 0 })
		NewClient(t, "helm4").Run("push", e.docker.Write("db.tgz", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive()), "oci://localhost:5000/charts", "--plain-http")
		Contains(t, e.docker.Run("top", "bare", "-o", "pid,uid"), "65532")
		e.docker.Run("stop", "bare")
		if code := e.inspect("bare", "{{.State.ExitCode}}"); code != "0" {
			t.Errorf("docker stop ended it with code %s", code)
		}

		// The manual's derived image, with scripts for aws and for a plugin.
		script := func(name, text string) {
			if err := os.Chmod(e.docker.Write(name, []byte("#!/bin/sh\n"+text+"\n")), 0o755); err != nil {
				t.Fatal(err)
			}
		}
		script("aws/aws", `touch "$HOME/cache" && echo "$AWS_SECRET_ACCESS_KEY"`)
		e.docker.Write("aws/Dockerfile", []byte("FROM toolbox:1\nCOPY aws /usr/local/bin/aws\n"))
		e.docker.Run("build", "--tag", "amazon/aws-cli", "aws")
		private, bucket := upstream.Start(t), upstream.Start(t)
		private.RequireBasic("AWS", "secret")
		private.Push("app", "1", upstream.Image{Seed: "app"}.Build())
		bucket.AddChart("", upstream.Chart{Name: "db", Version: "1.0.0"}.Archive())
		script("derived/plugins/s3/get", `exec wget -qO- "`+e.expose(bucket)+`/${4##*/}"`)
		e.docker.Write("derived/plugins/s3/plugin.yaml", []byte("name: s3\ndownloaders: [{command: get, protocols: [s3]}]\n"))
		e.docker.Write("derived/Dockerfile", []byte(manual.Example(t, "compose.md#Adding programs", "dockerfile")))
		e.docker.Run("build", "--tag", "atoll:aws", "derived")

		a := New(t, "addresses: []", "images: [ecr.test/app:1]", "charts: [{repo: s3://bucket.test, name: db}]",
			fmt.Sprintf("upstreams: {ecr.test: {url: %q, credentials: {username: AWS, exec: [aws, ecr, get-login-password]}}}", e.expose(private)))
		override := a.Write("override.yaml", []byte(manual.Example(t, "compose.md#Adding programs", "yaml")))
		_, port, _ := strings.Cut(a.Host, ":")
		e.compose(a.Dir, "ATOLL_PORT="+port, "AWS_SECRET_ACCESS_KEY=secret")("--file", override, "up", "--detach")
		Eventually(t, "Atoll", func() bool { return e.docker.Try("exec", "atoll", "atoll", "health").Code == 0 })
		if report := a.AwaitSync(); len(report.Failures) > 0 || len(report.Charts) != 1 || len(report.Images) != 1 {
			t.Errorf("the sync gave %+v", report)
		}
	})
}
