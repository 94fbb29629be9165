package e2e

import (
	"fmt"
	"net/http"
	"os/user"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

// expectAudit compares the log with lines like "sync by schedule: added app:1", in any order.
func expectAudit(t *testing.T, a *Atoll, want ...string) AuditLog {
	t.Helper()
	me, err := user.Current()
	if err != nil {
		t.Fatal(err)
	}
	log := Decode[AuditLog](t, a.Run("audit", "--json"))
	var got []string
	for _, l := range log.Lines {
		change := "moved"
		if l.New == "" {
			change = "removed"
		} else if l.Old == "" {
			change = "added"
		}
		name := l.File.URL
		if name == "" {
			name = l.Repo + ":" + l.Tag
		}
		if l.Actor.Kind == "command" && l.Actor.User == me.Username {
			l.Actor.User = "me"
		}
		actor := strings.Join(strings.Fields(l.Actor.Kind+" "+l.Actor.User+" "+l.Actor.Address), " ")
		got = append(got, fmt.Sprintf("%s by %s: %s %s", l.Action, actor, change, name))
	}
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		t.Errorf("the audit log (-want +got):\n%s", diff)
	}
	if err := log.Explains(a.Data()); err != nil {
		t.Error(err)
	}
	return log
}

func TestAuditTellsWhoLetEachThingInOnBothSidesOfTheGap(t *testing.T) {
	t.Parallel()
	const file, bundle = "https://charts.example/tool.sh", "week\x1b[2J\n1.tar"
	up := upstream.Start(t)
	shop(up)
	app := up.Push("app", "1", upstream.Image{Seed: "app"}.Index("linux/amd64", "linux/arm64"))
	up.Push("app", "", upstream.Referrer(app, "application/spdx+json", "sbom"))
	pinned := up.Push("pinned", "", upstream.Image{Seed: "pinned"}.Index("linux/amd64", "linux/arm64"))
	up.SetFile("tool.sh", []byte("echo"))
	near := New(t, standIns(up), shopConfig, "files: ['"+file+"?token=s3cret']",
		"images: [registry.example/app:1, registry.example/pinned@"+pinned.Digest().String()+"]").Synced()
	far := New(t, "offline: true", "trustedKeys: [export.pub]", "inbox: inbox")
	shareKey(t, near, far)
	near.Run("sync")
	near.Run("export", "site.tar", "--sign", "export.key")
	far.Write("inbox/"+bundle, near.Read("site.tar"))
	far.Start()
	Eventually(t, "the import", func() bool { return strings.Contains(far.Daemon.Log(), "import finished") })
	far.Run("remove", "app:1", "pinned@"+pinned.Digest().String(), file)
	far.Stop()
	far.Run("import", near.Dir+"/site.tar")

	names := []string{"registry.example/app:1", "registry.example/pinned:", file,
		"charts.example/stable/shop:1.0.0", "charts.example/stable/db:1.4.0", "registry.example/library/common:2.0.0"}
	each := func(what string, names []string) (lines []string) {
		for _, name := range names {
			lines = append(lines, what+" "+name)
		}
		return lines
	}
	expectAudit(t, near, each("sync by schedule: added", names)...)
	log := expectAudit(t, far, slices.Concat(each("import by inbox: added", names),
		each("remove by command me: removed", names[:3]), each("import by command me: added", names[:3]))...)
	if first, last := log.Lines[0].Bundle, log.Lines[len(log.Lines)-1].Bundle; first.Signer == "" || first.Digest == "" || first.Digest != last.Digest {
		t.Errorf("the bundle is %+v, and then %+v", first, last)
	}
	text := far.Run("audit", "--since", "1d", "tool.sh")
	Contains(t, text, "added "+digest.FromString("echo").Encoded()[:12]+`, from week\x1b[2J\n1.tar, signed by export.pub (`, "3 changes; the log is complete since")
	Lacks(t, text+string(near.Read("atoll-data/atoll/audit/head.jsonl")), "\x1b", "s3cret")
	Contains(t, far.Run("audit", "--since", "0s", "--json"), `{"lines":[],"started":`)
}

func TestAuditNamesTheClientOfEachPushDeleteAndPullThrough(t *testing.T) {
	t.Parallel()
	up := upstream.Start(t)
	first := up.Push("app", "latest", upstream.Image{Seed: "first"}.Index("linux/amd64", "linux/arm64"))
	up.SetFile("tool.sh", []byte("echo"))
	a := startWithUsers(t, authAnonymousPull, standIns(up), "onDemand: [registry.example, charts.example]", "tagTTL: 1ms", "gc: {grace: 0s, maxSize: 1B}")
	const app = "/v2/registry.example/app/manifests/"
	a.Get(app+"latest", bearerOf(t, a, "dev"))
	a.Get(app + first.Children[0].Digest().String())
	a.Get("/charts.example/tool.sh")
	second := up.Push("app", "latest", seeded("second"))
	Eventually(t, "the move", func() bool {
		a.Get(app+"latest", Basic("ops"))
		target := a.Read("atoll-data/docker/registry/v2/repositories/registry.example/app/_manifests/tags/latest/current/link")
		return string(target) == second.Digest().String()
	})
	own := seeded("own")
	for _, blob := range own.Blobs() {
		a.Do(http.MethodPost, "/v2/own/blobs/uploads/?digest="+blob.Digest().String(), string(blob.Bytes()), Basic("ci"))
	}
	for _, who := range Args("dev ci ci") { // the first may not, and the last changes nothing
		a.Do(http.MethodPut, "/v2/own/manifests/1", string(own.Bytes()), Basic(who))
	}
	a.Do(http.MethodDelete, "/v2/own/manifests/1", "", bearerOf(t, a, "ops"))
	a.Stop()
	a.Run("gc")

	expectAudit(t, a,
		"pull-through by client dev 127.0.0.1: added registry.example/app:latest",
		"pull-through by client 127.0.0.1: added https://charts.example/tool.sh",
		"pull-through by client ops 127.0.0.1: added registry.example/app:", // it is served before the tag follows
		"pull-through by client ops 127.0.0.1: moved registry.example/app:latest",
		"push by client ci 127.0.0.1: added own:1",
		"delete by client ops 127.0.0.1: removed own:1",
		"gc by command me: removed registry.example/app:",
		"gc by command me: removed registry.example/app:latest",
		"gc by command me: removed https://charts.example/tool.sh")
	Lacks(t, string(a.Read("atoll-data/atoll/audit/head.jsonl")), Password("ci"), Password("ops"))
}
