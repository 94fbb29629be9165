package e2e

import (
	"testing"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func TestCommandsInTheWrongFolderSaySo(t *testing.T) {
	t.Parallel()
	atoll := NewClient(t, "atoll")
	for _, command := range []string{"sync", "export site.tar", "inventory", "gc", "check", "remove app:1"} {
		atoll.Exit(2, Args(command), "there is no atoll.yaml", "--config")
	}
	atoll.Exit(0, Args("status"), "warning: there is no atoll.yaml and no data folder here")
	atoll.Write("web.tgz", bareChart("web", "1.0.0"))
	atoll.Exit(0, Args("import web.tgz"), "this made a new store")
	Lacks(t, atoll.Exit(0, Args("status")).Output(), "warning")
	atoll.Run("check")
}

func TestSlipsWithFilesAreWrongUsage(t *testing.T) {
	t.Parallel()
	a := New(t)
	for command, want := range map[string]string{
		"import site.tar.001 site.tar.002": "name only the one that ends in .001",
		"import site.tar.sha256":           "name only the one that ends in .001",
		"export site.tar --for absent.txt": "there is no file",
		"export site.tar --sign absent":    "there is no file",
		"inventory site.txt":               "inventory takes its file behind -o",
	} {
		a.Exit(2, Args(command), want)
	}
}

func TestSlipsInARegistrysURLAreNamed(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	up.PushChart("project", bareChart("web", "1.0.0"))
	up.PushChart("project", bareChart("db", "1.0.0"))
	a := New(t, chartEntries("oci://registry.example/project/web web", "https://registry.example/project db"), standIns(up))
	reportHas(t, syncAndReport(t, a, 1), problemParts{"chart web": {"leave the chart's name off"}, "chart db": {"write oci:// for a registry"}}, nil)
}

func TestAPullWithoutTheUpstreamsHostIsToldToAddIt(t *testing.T) {
	t.Parallel()
	Contains(t, New(t).Start().Expect(404, "/v2/nginx/manifests/1.27").Body, "put that host in front, as in docker.io/library/nginx")
}
