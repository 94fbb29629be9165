//go:build cluster

package cluster

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

func killedInTurn(t *testing.T, root string) {
	f := newFleet(t, root).start()
	type pushed struct {
		tag   string
		image upstream.Artifact
	}
	var all atomic.Pointer[[]pushed]
	all.Store(new([]pushed))
	add := func(at *instance, tag string) {
		all.Store(new(append(slices.Clone(*all.Load()), pushed{tag, at.push("app", tag, upstream.Image{Seed: tag, LayerSize: 200_000}.Build())})))
	}
	add(f.a, "first")

	// Only an instance that is being killed may fail a pull, and none may answer wrongly.
	var pulls, kills [3]atomic.Int64
	var pulling sync.WaitGroup
	ctx, stop := context.WithCancel(t.Context())
	defer pulling.Wait()
	defer stop()
	for n, i := range f.all() {
		pulling.Go(func() {
			for round := 0; ctx.Err() == nil; round++ {
				phase, images := kills[n].Load(), *all.Load()
				err := i.pull("app", images[round%len(images)].tag, images[round%len(images)].image)
				if err == nil {
					pulls[n].Add(1)
				} else if errors.As(err, new(wrongAnswer)) || phase%2 == 0 && phase == kills[n].Load() {
					t.Error(err)
					return
				}
				time.Sleep(20 * time.Millisecond)
			}
		})
	}
	awaitPulls := func(but int) {
		for n := range pulls {
			before := pulls[n].Load()
			Eventually(t, "more pulls", func() bool { return n == but || pulls[n].Load() > before+5 || t.Failed() })
		}
	}
	for n, victim := range f.all() {
		awaitPulls(-1)
		add(victim, fmt.Sprint("before", n))
		kills[n].Add(1)
		victim.Daemon.Signal(syscall.SIGKILL)
		awaitPulls(n)
		if victim == f.leader {
			refusal := f.a.answer(http.StatusServiceUnavailable, http.MethodPost, "/v2/app/blobs/uploads/", "")
			Contains(t, refusal.Body, "cannot reach its leader at https://"+f.leader.Host)
			Contains(t, f.a.Run("status"), "Replica of:", "app", "error: this replica cannot reach its leader")
			f.a.Exit(1, Args("gc"), "cannot reach its leader")
			f.a.Get("/")
			f.a.Get("/readyz")
			Contains(t, f.a.Run("audit"), "anonymous at 127.0.0.1", "app:first", "app:before0")

			kills[2].Add(1) // a replica starts with no leader
			f.b.Stop()
			f.b.Start()
			kills[2].Add(1)
			awaitPulls(n)
		} else {
			add(f.all()[3-n], fmt.Sprint("during", n))
		}
		victim.Start()
		kills[n].Add(1)
	}
	for _, i := range f.all() {
		for _, p := range *all.Load() {
			i.mustPull("app", p.tag, p.image)
		}
	}
	f.b.Run("check")
}

func writesShow(t *testing.T, root string) {
	f := newFleet(t, root, "gc: {grace: 0s, keep: [{match: ruled, versions: 1}]}").start()
	images := []upstream.Artifact{f.a.push("app", "moving", seededImage("one")), f.a.push("app", "other", seededImage("two"))}
	var lags []time.Duration
	for n := range 20 {
		f.b.awaitTag("app", "moving", images[n%2])
		f.a.mustPull("app", "moving", images[n%2])
		f.a.tag("app", "moving", images[1-n%2])
		lags = append(lags, f.b.awaitTag("app", "moving", images[1-n%2]))
		time.Sleep(time.Duration(n) * 13 * time.Millisecond) // out of step with the polls
	}
	slices.Sort(lags)
	t.Logf("lag of %d writes: median %v, longest %v", len(lags), lags[len(lags)/2], lags[len(lags)-1])

	helm := NewClient(t, "helm4")
	Lacks(t, f.a.Get("/index.yaml")+f.b.Get("/index.yaml"), "web")
	helm.Run("push", "--plain-http", helm.Write("web.tgz", upstream.Chart{Name: "web", Version: "1.0.0"}.Archive()), "oci://"+f.a.Host+"/charts")
	Contains(t, f.a.Get("/index.yaml"), "web-1.0.0.tgz")
	Eventually(t, "the chart", func() bool { return strings.Contains(f.b.Get("/index.yaml"), "web-1.0.0.tgz") })
	f.a.answer(http.StatusCreated, http.MethodPost, "/api/charts", string(upstream.Chart{Name: "web", Version: "2.0.0"}.Archive()))
	Contains(t, f.a.Get("/api/charts/web/latest")+f.a.Get("/api/charts/web/2.0.0/templates"), "web-2.0.0.tgz", "templates/main.yaml")
	f.a.answer(http.StatusOK, http.MethodDelete, "/api/charts/web/2.0.0", "")
	Lacks(t, f.a.Get("/api/charts"), "2.0.0")

	big := f.a.push("big", "1", upstream.Image{Seed: "big", LayerSize: 12 << 20}.Build())
	f.b.mustPull("big", "1", big)
	f.a.answer(http.StatusAccepted, http.MethodDelete, "/v2/big/manifests/"+big.Digest().String(), "")
	f.a.Expect(http.StatusNotFound, "/v2/big/manifests/1")
	layer := "/v2/big/blobs/" + big.Layers[0].Digest().String()
	Eventually(t, "the collector", func() bool { f.a.Run("gc"); return !f.a.Has(layer) })
	Eventually(t, "the delete", func() bool {
		return !f.b.Has("/v2/big/manifests/1") && !strings.Contains(f.b.Get("/v2/_catalog"), "big") && f.b.Do(http.MethodHead, layer, "").Status == http.StatusNotFound
	})

	f.a.push("ruled", "1.0.0", seededImage("old"))
	f.a.push("ruled", "2.0.0", seededImage("new"))
	Eventually(t, "both versions", func() bool {
		return strings.Contains(f.b.Do(http.MethodGet, "/v2/ruled/tags/list", "").Body, `"1.0.0","2.0.0"`)
	})
	Eventually(t, "the keep rule", func() bool { return strings.Contains(f.a.Run("gc"), "evicted ruled:1.0.0") })
	Eventually(t, "the old version to go", func() bool { return !strings.Contains(f.b.Get("/v2/ruled/tags/list"), "1.0.0") })
	f.b.Expect(http.StatusNotFound, "/v2/ruled/manifests/1.0.0")

	// A replica that cannot see the bucket stops answering from its caches.
	f.b.mustPull("app", "moving", images[0])
	f.b.door.Shut()
	Eventually(t, "the refusal", func() bool {
		return f.b.Do(http.MethodGet, "/v2/app/manifests/moving", "").Status == http.StatusServiceUnavailable
	})
	f.b.Expect(http.StatusServiceUnavailable, "/readyz")
	f.b.Get("/healthz")
	f.a.tag("app", "moving", images[1])
	f.b.door.Open()
	f.b.awaitTag("app", "moving", images[1])
	f.b.Get("/readyz")

	// The leader dies with a write in the bucket that it has told nobody of.
	landed := make(chan struct{})
	var once sync.Once
	f.leader.door.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if r.Method != http.MethodPut || !strings.HasSuffix(r.URL.Path, "/moving/current/link") {
			return false
		}
		f.leader.door.Pass(httptest.NewRecorder(), r)
		f.leader.Daemon.Signal(syscall.SIGKILL)
		once.Do(func() { close(landed) })
		return true
	})
	f.a.answer(http.StatusServiceUnavailable, http.MethodPut, "/v2/app/manifests/moving", string(images[0].Bytes()))
	<-landed
	t.Logf("lag of a write that a crash left untold: %v", f.b.awaitTag("app", "moving", images[0]))
	f.a.awaitTag("app", "moving", images[0])
}

func pullThroughAtReplicas(t *testing.T, root string) {
	up := upstream.Start(t)
	image := addWebChart(up)
	config := []string{standingIn(up), "onDemand: [registry.example, charts.example]", "tagTTL: 1ms"}
	f := newFleet(t, root, config...).start()

	f.a.Get("/v2/registry.example/web/manifests/1")
	Contains(t, f.b.Run("audit"), "pull-through  anonymous at 127.0.0.1  registry.example/web:1")
	f.a.mustPull("registry.example/web", "1", image)
	f.a.Expect(http.StatusNotFound, "/v2/registry.example/web/manifests/none")
	moved := up.Push("web", "1", seededImage("moved"))
	f.b.awaitTag("registry.example/web", "1", moved)
	f.b.mustPull("registry.example/web", "1", moved)
	up.Push("web", "2", moved)
	Contains(t, f.b.Get("/v2/registry.example/web/tags/list"), `["1","2"]`)
	sbom := up.Push("web", "", upstream.Referrer(moved, "application/spdx+json", "sbom"))
	Eventually(t, "the referrer", func() bool {
		return strings.Contains(f.a.Get("/v2/registry.example/web/referrers/"+moved.Digest().String()), sbom.Digest().String())
	})

	// Each replica has an address of its own here, so the leader makes a copy for it.
	helm := NewClient(t, "helm3")
	helm.Run("pull", "--untar", "--repo", f.a.URL("/charts.example/stable"), "web")
	Contains(t, string(helm.Read("web/Chart.yaml")), "oci://"+f.a.Host+"/charts.example/stable")
	helm.Run("dependency", "build", "--plain-http", "web")

	f.b.Expect(http.StatusNotFound, "/v2/closed.example/web/manifests/1")
	recording := f.a.Run("record")
	Contains(t, recording, "- registry.example/web:1\n", "name: web, versions: 1.0.0", "- closed.example/web:1 # not served")
	Lacks(t, recording, "web:none", sbom.Digest().String())

	f.leader.Stop()
	f.a.mustPull("registry.example/web", "1", moved)
	Contains(t, f.a.Get("/charts.example/stable/index.yaml"), "web-1.0.0.tgz", "db-2.0.0.tgz")
	Contains(t, f.a.Get("/v2/registry.example/web/tags/list"), `["1"]`)
	Contains(t, f.a.Expect(http.StatusServiceUnavailable, "/v2/registry.example/web/manifests/2").Body, "cannot reach its leader")
	f.a.Expect(http.StatusServiceUnavailable, "/v2/registry.example/web/blobs/"+seededImage("none").Config.Digest().String())
	f.a.Expect(http.StatusNotFound, "/v2/closed.example/web/manifests/1")

	// Misses and pulls reach a leader that was down when they were made.
	offline := []string{"offline: true", "leader: https://" + f.leader.Host}
	f.b.Reload(append(offline, f.b.storage)...)
	f.b.Expect(http.StatusNotFound, "/v2/registry.example/missed/manifests/1")
	f.b.Get("/v2/registry.example/web/manifests/" + sbom.Digest().String())
	pulled := time.Now()
	f.b.Get("/v2/registry.example/web/manifests/" + image.Digest().String())
	f.leader.configure(append(offline, "gc: {grace: 0s, maxSize: 1B}")...)
	f.leader.Start()
	Eventually(t, "the miss", func() bool { return strings.Contains(f.a.Get("/api/v1/status"), "registry.example/missed:1") })
	type evicted struct {
		Names    []string
		LastUsed time.Time
	}
	Eventually(t, "the pull", func() bool {
		return slices.ContainsFunc(Decode[struct{ Evicted []evicted }](t, f.leader.Run("gc", "--dry-run", "--json")).Evicted, func(e evicted) bool {
			return e.Names[0] == "registry.example/web@"+image.Digest().String() && e.LastUsed.After(pulled)
		})
	})
}

func oneIdentity(t *testing.T, root string) {
	issuer := upstream.Start(t).GitHubIssuer()
	auth := fmt.Sprintf("auth: {htpasswd: users, anonymous: none, push: [ci, 'job:repo:org/a:*'], admin: [ops], oidc: {name: job, issuer: %q, audience: atoll}}", issuer.URL())
	f := newFleet(t, root, auth, "transparent: [gitlab.example]")
	users := f.leader.WriteUsers("ci", "ops", "guest").Read("users")
	f.a.Write("users", users)
	f.b.Write("users", users)
	f.a.Daemon = f.a.Background("serve")
	Eventually(t, "the replica to wait", func() bool { return strings.Contains(f.a.Daemon.Log(), "waiting for the leader's first start") })
	f.leader.Start()
	f.b.Start()
	f.a.Daemon.Await(t, f.a.URL("/readyz"))

	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(f.b.Get("/ca.crt")))
	bearer := "Authorization: Bearer " + Decode[struct{ Token string }](t, f.b.Get("/token?scope=repository:app:pull,push", Basic("ci"))).Token
	f.a.push("app", "1", seededImage("app"), bearer)
	job := BasicWith("oidc", issuer.Sign(upstream.GitHubJob("org/a", "atoll")))
	f.a.push("app", "2", seededImage("app"), job)
	jobsBearer := "Authorization: Bearer " + Decode[struct{ Token string }](t, f.b.Get("/token", job)).Token
	for _, i := range f.all() {
		conn, err := tls.Dial("tcp", i.Host, &tls.Config{RootCAs: roots})
		if err != nil {
			t.Fatal(err)
		}
		conn.Close()
		i.Get("/v2/app/manifests/1", bearer)
		i.Get("/v2/app/manifests/1", jobsBearer)
		i.Expect(http.StatusUnauthorized, "/")
		if i.Get("/transparent-ca.crt") != f.b.Get("/transparent-ca.crt") {
			t.Errorf("%s has a transparent CA of its own", i.Host)
		}
		Contains(t, i.Expect(http.StatusNotFound, "/api/v4/helm/index.yaml", "Host: gitlab.example", Basic("guest")).Body, "under gitlab.example/api/v4/helm")
		Contains(t, i.answer(http.StatusUnauthorized, http.MethodDelete, "/v2/app/manifests/1", "").Header.Get("WWW-Authenticate"), i.Host)
		i.answer(http.StatusForbidden, http.MethodDelete, "/v2/app/manifests/1", "", Basic("guest"))
		i.answer(http.StatusForbidden, http.MethodPost, "/api/v1/sync", "", Basic("ci"))
		i.answer(http.StatusAccepted, http.MethodPost, "/api/v1/sync", "", Basic("ops"))
		if got := i.Do(http.MethodPost, "/api/v1/peer/command/gc", "{}", Basic("ops")); got.Status == http.StatusOK {
			t.Errorf("a client ran a command: %s", got.Body)
		}
		Lacks(t, i.Daemon.Log()+i.Get("/api/v1/status", bearer), S3Secret)
	}

	for _, i := range f.all() {
		i.Reload(`auth: {htpasswd: users, rules: [{match: app, push: [ci]}]}`, `immutable: [app]`, i.storage)
	}
	layer, other := seededImage("app").Layers[0].Digest().String(), seededImage("other")
	f.a.push("app", "3", other, bearer)
	for _, i := range f.all() {
		i.Get("/v2/app/manifests/1", bearer)
		i.answer(http.StatusConflict, http.MethodPut, "/v2/app/manifests/1", string(other.Bytes()), bearer)
		i.answer(http.StatusAccepted, http.MethodPost, "/v2/mine/blobs/uploads/?from=app&mount="+layer, "", Basic("guest"))
		for _, path := range Args("/v2/app/manifests/1 /v2/original/app/blobs/" + layer + " /ui/images/app /api/v1/status") {
			i.Expect(http.StatusForbidden, path, Basic("guest"))
		}
		Lacks(t, i.Get("/v2/_catalog", Basic("guest"))+i.Get("/api/v1/images", Basic("guest")), `"app"`)
	}
}

func commandsAtReplicas(t *testing.T, root string) {
	up := upstream.Start(t)
	image := addWebChart(up)
	f := newFleet(t, root, standingIn(up), wantsWebChart)
	f.b.Exit(1, Args("status"), "the leader has never run on this bucket")
	f.leader.Synced()
	f.a.Start()

	// a has a daemon, and b has none.
	for n, i := range []*instance{f.a, f.b} {
		version := fmt.Sprintf("1.%d.0", n+1)
		up.AddChart("stable", upstream.Chart{Name: "web", Version: version, Images: []string{"registry.example/web:1"}}.Archive())
		Contains(t, i.Run("sync", "--json"), version)
		Contains(t, i.Run("status"), version, "s3://atoll/"+root, "Replica of:")
		Contains(t, i.Run("images", "web"), "registry.example/web:1")
		Contains(t, i.Run("diff", "web", "1.0.0", version), "1.0.0 -> "+version)
		Contains(t, i.Try("doctor").Stdout, "has chart web")
		for _, command := range []string{"verify", "lock -o atoll.lock", "sync --lock atoll.lock", "gc", "check --repair", "inventory -o inventory", "export out.tar --sbom out.json"} {
			i.Run(Args(command)...)
		}
		Contains(t, string(i.Read("out.json")), "pkg:generic/web@"+version)
		i.Exit(1, Args("export more.tar --for inventory --wanted"), "do this on the leader")
		i.Exit(1, []string{"import", i.Write("junk", []byte("junk"))}, i.Dir+"/junk: ")
		i.Exit(2, Args("import absent.tar"), "there is no file", "absent.tar")
	}
	f.a.mustPull("registry.example/web", "1", image)
	Contains(t, f.a.Get("/metrics"), "atoll_leader_reachable 1", `atoll_cache_hits_total{kind="manifest"} 2`) // and the doctor's
	Lacks(t, f.a.Get("/metrics"), "atoll_sync_", "atoll_store_size_bytes")
	Eventually(t, "the bucket's size", func() bool {
		return regexp.MustCompile(`\natoll_store_size_bytes [1-9]`).MatchString(f.leader.Get("/metrics"))
	})

	tool := up.Push("tool", "1", upstream.Image{Seed: "tool", LayerSize: 2_500_000}.Build())
	elsewhere := New(t, standingIn(up), "images: [registry.example/tool:1]")
	elsewhere.Run("sync")
	elsewhere.Run("export", f.a.Dir+"/tool.tar", "--part-size", "1MiB")
	for _, i := range []*instance{f.a, f.b} {
		Contains(t, i.Run("import", "--dry-run", f.a.Dir+"/tool.tar.001"), "registry.example/tool:1", "1 image (1 new)")
	}
	Lacks(t, f.leader.Get("/v2/_catalog"), "registry.example/tool")
	f.a.Run("import", "tool.tar.002")
	Contains(t, f.a.Get("/v2/_catalog"), "registry.example/tool")
	f.a.mustPull("registry.example/tool", "1", tool)
	Contains(t, f.a.Run("remove", "tool:1"), "removed registry.example/tool:1")
	Lacks(t, f.a.Get("/v2/_catalog")+f.leader.Get("/v2/_catalog"), "registry.example/tool")
	f.b.Write("own.tgz.prov", []byte("signed"))
	f.b.Run("import", f.b.Write("own.tgz", upstream.Chart{Name: "own", Version: "1.0.0"}.Archive()))
	Contains(t, f.leader.Get("/index.yaml"), "own-1.0.0.tgz")
	Contains(t, f.leader.Get("/charts/own-1.0.0.tgz.prov"), "signed")
	Contains(t, f.b.Run("audit", "tool:1"), "import  user root at 127.0.0.1", "from tool.tar,", "remove  user root at 127.0.0.1")

	// With no auth, the routes for commands still need the bucket's key.
	for _, i := range []*instance{f.leader, f.a} {
		i.answer(http.StatusForbidden, http.MethodPost, "/api/v1/peer/command/gc", "{}")
		i.answer(http.StatusForbidden, http.MethodPost, "/api/v1/peer/command/gc", "{}", "Atoll-Peer: wrong")
	}
}

func wrongLeaders(t *testing.T, root string) {
	f := newFleet(t, root)
	f.leader.Start()
	image := f.leader.push("app", "1", seededImage("app"))
	onDisk, otherBucket := New(t).Start(), onBucket(t, root+"-other", S3Writer)
	otherBucket.Start()
	f.a.configure("leader: http://" + f.b.Host)
	f.a.Start()
	for leader, why := range map[string]string{
		"http://" + f.a.Host:          "is a replica too",
		"http://" + onDisk.Host:       "has no bucket",
		"http://" + otherBucket.Host:  "has another key",
		"https://" + otherBucket.Host: "no Atoll on this bucket",
	} {
		f.b.configure("leader: " + leader)
		f.b.Start()
		Contains(t, f.b.answer(http.StatusServiceUnavailable, http.MethodDelete, "/v2/app/manifests/1", "").Body, why)
		f.b.mustPull("app", "1", image)
		f.b.Stop()
	}

	// A leader that hangs holds up a write only for a while, and no read.
	f.b.configure("leader: http://" + f.leader.Host)
	f.b.Start()
	f.b.tag("app", "2", image)
	if err := syscall.Kill(f.leader.Daemon.Pid(), syscall.SIGSTOP); err != nil {
		t.Fatal(err)
	}
	Contains(t, f.b.answer(http.StatusServiceUnavailable, http.MethodPost, "/v2/app/blobs/uploads/", "").Body, "has not answered")
	f.b.mustPull("app", "2", image)

	// Another takes over from it, and it ends when it wakes.
	successor := onBucket(t, root, S3Writer)
	successor.Start()
	if code := f.leader.Daemon.Signal(syscall.SIGCONT); code != 1 {
		t.Errorf("the deposed leader ended with code %d", code)
	}
	Contains(t, f.leader.Daemon.Log(), "another Atoll is writing to the bucket")
	successor.tag("app", "3", image)
	f.b.awaitTag("app", "3", image)
}
