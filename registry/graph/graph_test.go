package graph

import (
	"fmt"
	"slices"
	"testing"

	"github.com/atoll/atoll/registry/store"
)

func reposOf(nodes []*Node) (repos []string) {
	for _, n := range nodes {
		repos = append(repos, n.Repo)
	}
	return repos
}

func TestReachPutsEachNodeBeforeWhatItNeedsAndClaimsItOnce(t *testing.T) {
	m := newMemory(t)
	m.addChart("base")
	m.addChart("db", "base")
	m.addChart("web", "base", "db")
	m.addChart("blog", "db")
	web := chartRoot("web")
	blog := chartRoot("blog")
	m.walk(Filter{}, web, blog)

	seen := map[*Node]bool{}
	expectEqual(t, "from web", reposOf(web.To.Reach(seen, nil)), []string{"web", "db", "base"})
	expectEqual(t, "then from blog", reposOf(blog.To.Reach(seen, nil)), []string{"blog"})
	notToDB := func(e *Edge) bool { return e.Repo != "db" }
	expectEqual(t, "around db", reposOf(web.To.Reach(map[*Node]bool{}, notToDB)), []string{"web", "base"})
}

func TestACycleIsCutWhereItCloses(t *testing.T) {
	m := newMemory(t)
	m.addChart("hen", "egg", "hen")
	m.addChart("egg", "hen")
	root := chartRoot("hen")
	expectVerdicts(t, m.missing(Filter{}, root))
	expectEqual(t, "the charts", reposOf(root.To.Charts()), []string{"hen", "egg"})
}

func TestTheEdgesOfAllWhoWantAChartAddUp(t *testing.T) {
	m := newMemory(t)
	m.addChart("web")
	m.addImage(app)
	first := chartRoot("web", pod(app))
	second := chartRoot("web", pod("a.example/lacking:1"))
	m.walk(Filter{}, first, second)

	expectVerdicts(t, first.Gaps())
	expectVerdicts(t, second.Gaps(), "failure notStored")
	expectEqual(t, "what the chart keeps", reposOf(second.To.Reach(map[*Node]bool{}, nil)), []string{"web", "a.example/app"})
}

func TestDependentsSayWhyANodeIsHere(t *testing.T) {
	m := newMemory(t)
	image := m.addImage(app)
	signature := m.sign(image)
	web := m.addChart("web", "db")
	db := m.addChart("db")
	m.addChart("blog")
	skipped := store.NeededImage{Image: app, Excuse: store.Skipped}
	g := m.walk(Filter{Excused: true}, chartRoot("web", pod(app)), chartRoot("db", pod(app)), chartRoot("blog", skipped))

	for ref, want := range map[store.Ref][]string{
		{Repo: "a.example/app", Digest: image.Digest()}:     {"image of db", "image of web"},
		{Repo: "a.example/app", Digest: signature.Digest()}: {"referrer of a.example/app"},
		{Repo: "db", Digest: db.Digest()}:                   {"dependency of web"},
		{Repo: "web", Digest: web.Digest()}:                 nil,
	} {
		var got []string
		for _, e := range g.Dependents()[g.Node(ref)] {
			got = append(got, fmt.Sprint(e.Kind, " of ", e.From.Repo))
		}
		expectEqual(t, ref.String(), got, want)
	}
}

func TestAWalkFollowsOnlyTheKindsOfItsFilter(t *testing.T) {
	m := newMemory(t)
	m.addImage(app)
	m.addChart("db")
	m.sign(m.addChart("web", "db"))
	g := m.walk(Only(Dependency), chartRoot("web", pod(app)))
	expectEqual(t, "the nodes", reposOf(g.Nodes()), []string{"db", "web"})
}

func TestReferrersAreFollowedToALimit(t *testing.T) {
	m := newMemory(t)
	subject := m.addImage(app)
	for range referrerDepth + 2 {
		subject = m.sign(subject)
	}
	expectEqual(t, "the count of nodes", len(m.walk(Filter{}, imageRoot(app)).Nodes()), 1+referrerDepth)
}

func TestAChartWithTooManyDependenciesIsRefused(t *testing.T) {
	m := newMemory(t)
	m.addChart("db")
	m.addChart("web", slices.Repeat([]string{"db"}, maxDependencies)...)
	m.addChart("shop", "web")
	expectVerdicts(t, m.missing(Filter{}, chartRoot("web")))

	roots := []*Root{chartRoot("shop"), chartRoot("shop")}
	expectEqual(t, "the commits", m.copy(Filter{}, roots...).repos(), []string{"db"})
	for _, root := range roots {
		expectFailure(t, root, "more dependencies than the limit")
	}

	m.addChart("web", slices.Repeat([]string{"db"}, maxDependencies+1)...)
	roots = []*Root{chartRoot("web"), chartRoot("web")}
	expectEqual(t, "the commits", m.copy(Filter{}, roots...).repos(), []string{"db"})
	for _, root := range roots {
		expectFailure(t, root, "more dependencies than the limit")
	}
}
