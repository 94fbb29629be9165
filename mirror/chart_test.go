package mirror_test

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

const (
	classicRepo  = "https://up.example/charts"
	registryRepo = "oci://up.example/charts"
	webRepo      = "up.example/charts/web"
	dbRepo       = "up.example/charts/db"
)

var (
	provenance = []byte("-----BEGIN PGP SIGNED MESSAGE-----\nsigned")

	dbChart  = upstream.Chart{Name: "db", Version: "1.0.0"}
	webChart = upstream.Chart{Name: "web", Version: "1.0.0", Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: classicRepo, Vendored: &dbChart},
	}}
)

// webRef names web 1.0.0 in a repository.
func webRef(t *testing.T, url string) mirror.ChartRef {
	repo, err := naming.ParseChartRepo(url)
	must(t, err)
	return mirror.ChartRef{ChartName: mirror.ChartName{Chart: naming.Chart{Repo: repo, Name: "web"}}, Version: "1.0.0"}
}

// dependencies finds each at its upstream, or else in its parent.
type dependencies struct{ session *mirror.Session }

func (d dependencies) Resolve(ctx context.Context, e *graph.Edge) (graph.Found, error) {
	parent := e.From.Source.(*mirror.Chart)
	need := parent.Need(e)
	chart, err := d.session.Chart(ctx, mirror.ChartRef{ChartName: need.ChartName, Version: need.Version})
	if err != nil {
		chart, err = d.session.Fallback(ctx, parent, need, err)
	}
	if err != nil {
		return graph.Found{}, err
	}
	return chart.Found(), nil
}

// syncChart stores a chart with its dependencies, in a session of its own.
func syncChart(t *testing.T, site *mirrortest.Site, ref mirror.ChartRef) (*mirror.Chart, error) {
	session := site.Upstreams().Session(mirror.Fetch)
	defer func() { must(t, session.Close(t.Context())) }()
	chart, err := session.Chart(t.Context(), ref)
	if err != nil {
		return nil, err
	}
	root := &graph.Root{Edge: graph.Edge{Repo: ref.Stored()}, Found: new(chart.Found())}
	g, err := graph.Walk(t.Context(), dependencies{session}, []*graph.Root{root}, session.Filter())
	must(t, err)
	must(t, session.Copy(t.Context(), g))
	return chart, root.Failure()
}

func mustSyncWeb(t *testing.T, site *mirrortest.Site, url string) *mirror.Chart {
	t.Helper()
	chart, err := syncChart(t, site, webRef(t, url))
	must(t, err)
	return chart
}

func storedChart(t *testing.T, site *mirrortest.Site, repo string) *store.Chart {
	t.Helper()
	chart := site.Contents(repo).Chart("1.0.0")
	if chart == nil {
		t.Fatalf("%s is not stored", repo)
	}
	return chart
}

// publishers offer an archive in each kind of repository.
var publishers = map[string]func(*upstream.Server, []byte){
	classicRepo:  func(up *upstream.Server, archive []byte) { up.AddChart("charts", archive) },
	registryRepo: func(up *upstream.Server, archive []byte) { up.PushChart("charts", archive) },
}

func TestAChartIsStoredByteForByteAndNeverChanges(t *testing.T) {
	for url, publish := range publishers {
		t.Run(url, func(t *testing.T) {
			site := mirrortest.New(t, "")
			archive := archiveOf("web", "1.0.0")
			publish(site.Up, archive)
			if chart := mustSyncWeb(t, site, url); !chart.New || len(chart.Notices) > 0 {
				t.Errorf("the first sync gives %+v", chart)
			}
			stored := storedChart(t, site, webRepo)
			content, err := site.Store().Blobs.Read(t.Context(), webRepo, stored.Archive, store.MaxChartSize)
			if err != nil || !bytes.Equal(content, archive) || stored.Record.Origin != store.Synced || stored.Record.Chart.Repository != url {
				t.Errorf("the store has %+v with %+v (%v)", stored, stored.Record.Chart, err)
			}

			publish(site.Up, upstream.Chart{Name: "web", Version: "1.0.0", Files: map[string]string{"README.md": "again"}}.Archive())
			chart := mustSyncWeb(t, site, url)
			if chart.New || chart.Archive() != stored.Archive {
				t.Errorf("the second sync gives %+v", chart)
			}
			expectError(t, errors.Join(chart.Notices...), "the upstream has republished this version")
			site.ExpectTag(webRepo, "1.0.0", stored.Manifest)

			site.Up.Script("*", upstream.Always, mirrortest.Outage())
			if chart := mustSyncWeb(t, site, url); chart.Archive() != stored.Archive {
				t.Errorf("in an outage it gives %+v", chart)
			}
		})
	}
}

func TestAChartFromARegistryKeepsItsManifestAndItsSignature(t *testing.T) {
	site := mirrortest.New(t, "")
	chart := site.Up.PushChart("charts", archiveOf("web", "1.0.0"))
	signature := site.Up.Push("charts/web", "", upstream.Referrer(chart, "application/example.signature", "signed"))
	mustSyncWeb(t, site, registryRepo)
	site.ExpectTag(webRepo, "1.0.0", chart.Digest())
	site.ExpectBlobs(webRepo, signature)
}

func TestAPinRefusesAnyOtherArchive(t *testing.T) {
	for url, publish := range publishers {
		t.Run(url, func(t *testing.T) {
			site := mirrortest.New(t, "")
			archive := archiveOf("web", "1.0.0")
			publish(site.Up, archive)
			pinned := func(content []byte) error {
				ref := webRef(t, url)
				ref.Pin = digest.FromBytes(content)
				_, err := syncChart(t, site, ref)
				return err
			}
			expectError(t, pinned([]byte("other")), "the upstream's archive has the digest "+digest.FromBytes(archive).String())
			site.ExpectTag(webRepo, "1.0.0", "")
			must(t, pinned(archive))
			expectError(t, pinned([]byte("other")), "the store has it with the digest "+digest.FromBytes(archive).String())
		})
	}
}

func TestAnArchiveThatIsNotWhatItsIndexSaysIsRefused(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.AddChart("charts", archiveOf("web", "2.0.0"), func(e *upstream.Entry) { e.Version = "1.0.0" })
	_, err := syncChart(t, site, webRef(t, classicRepo))
	expectError(t, err, "the index lists web 1.0.0, but the archive holds web 2.0.0")

	site.Up.AddChart("charts", archiveOf("web", "1.0.0"), func(e *upstream.Entry) { e.Digest = digest.FromString("other").Encoded() })
	_, err = syncChart(t, site, webRef(t, classicRepo))
	expectError(t, err, "the index gives the digest")
	site.ExpectTag(webRepo, "1.0.0", "")
}

func TestAVendoredCopyServesForADroppedDependencyUntilItIsBack(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.AddChart("charts", webChart.Archive())
	mustSyncWeb(t, site, classicRepo)
	if db := storedChart(t, site, dbRepo); db.Record.Chart.VendoredIn != webRepo+":1.0.0" || len(site.Contents(dbRepo).Versions()) > 0 {
		t.Errorf("the record is %+v, and the versions are %v", db.Record.Chart, site.Contents(dbRepo).Versions())
	}

	archive := upstream.Chart{Name: "db", Version: "1.0.0", Files: map[string]string{"README.md": "back"}}.Archive()
	site.Up.AddChart("charts", archive)
	mustSyncWeb(t, site, classicRepo)
	if db := storedChart(t, site, dbRepo); db.Record.VendoredFallback() || db.Archive != digest.FromBytes(archive) {
		t.Errorf("the store has %+v with %+v", db, db.Record.Chart)
	}
}

func TestAnOutageWithholdsOnlyAParentThatDoesNotVendorItsDependency(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Script(site.Up.AddChart("charts", dbChart.Archive()), upstream.Always, mirrortest.Outage())
	site.Up.AddChart("charts", upstream.Chart{Name: "web", Version: "1.0.0", Lock: true, Dependencies: []upstream.Dependency{
		{Name: "db", Version: "1.0.0", Repository: classicRepo},
	}}.Archive())
	if _, err := syncChart(t, site, webRef(t, classicRepo)); problem.KindOf(err) != problem.Temporary {
		t.Errorf("got %v", err)
	}
	site.ExpectTag(webRepo, "1.0.0", "")

	site.Up.AddChart("charts", webChart.Archive())
	mustSyncWeb(t, site, classicRepo)
	if db := storedChart(t, site, dbRepo); !db.Record.VendoredFallback() {
		t.Errorf("the record is %+v", db.Record.Chart)
	}
}

func TestAProvenanceThatFailedIsAddedLaterAndTheVariantStays(t *testing.T) {
	site := mirrortest.New(t, "")
	path := site.Up.AddSignedChart("charts", webChart.Archive(), provenance)
	site.Up.Script(path+".prov", upstream.Always, mirrortest.Outage())
	chart := mustSyncWeb(t, site, classicRepo)
	before := storedChart(t, site, webRepo)
	if before.Provenance != "" || !before.Record.Provisional() || !mirror.Temporary(errors.Join(chart.Notices...)) {
		t.Fatalf("the store has %+v, after the notices %v", before, chart.Notices)
	}

	site.Up.ClearScript()
	mustSyncWeb(t, site, classicRepo)
	after := storedChart(t, site, webRepo)
	if after.Provenance != digest.FromBytes(provenance) || after.Record.Provisional() || after.Record.Variants()[0] != before.Record.Variants()[0] {
		t.Errorf("the store has %+v with %+v", after, after.Record.Chart)
	}
}

func TestAChartAwaitsNoProvenanceOnceTheUpstreamSaysThatItHasNone(t *testing.T) {
	site := mirrortest.New(t, "")
	path := site.Up.AddChart("charts", archiveOf("web", "1.0.0"))
	for _, answer := range []upstream.Fault{mirrortest.Outage(), upstream.Respond(http.StatusOK, "<html>")} {
		site.Up.Script(path+".prov", 1, answer)
		mustSyncWeb(t, site, classicRepo)
	}
	if chart := storedChart(t, site, webRepo); chart.Provenance != "" || chart.Record.Provisional() {
		t.Errorf("the store has %+v with %+v", chart, chart.Record.Chart)
	}
}
