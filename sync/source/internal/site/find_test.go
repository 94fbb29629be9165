package site_test

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var (
	appType = site.Type{Kind: "App"}
	readers = map[site.Type]site.Reader{appType: readApp}
)

type appSpec struct {
	Needs   []site.DataRef   `json:"needs"`
	Applies []map[string]any `json:"applies"`
}

// readApp is a small controller. It names an image that shows the word in each object that it
// needs, and then applies more objects.
func readApp(s *site.Scope, o *site.Object) error {
	var spec appSpec
	if err := o.DecodeSpec(&spec); err != nil {
		return err
	}
	image := "r.example/" + o.Name
	for _, need := range spec.Needs {
		found, err := s.FindData(o.Origin, need)
		if err != nil {
			return err
		}
		word := "none"
		if found != nil {
			word = found.Data()["word"]
		}
		image += "/" + word
	}
	s.AddImage(o.Origin, image)
	inner, err := s.Enter(o.Name)
	if inner == nil {
		return err
	}
	for _, fields := range spec.Applies {
		inner.Apply(object(fields))
	}
	return nil
}

// object places each in a file that is called as it is.
func object(fields map[string]any) *site.Object {
	o := site.NewObject(fields, site.Origin{})
	o.Origin.Position = config.Position{File: o.Name, Line: 1}
	return o
}

func app(name string, needs []site.DataRef, applies ...*site.Object) *site.Object {
	spec := appSpec{Needs: needs}
	for _, o := range applies {
		spec.Applies = append(spec.Applies, o.Fields)
	}
	return object(map[string]any{"apiVersion": "v1", "kind": appType.Kind, "metadata": map[string]any{"name": name}, "spec": spec})
}

func holder(ref site.DataRef, word string) *site.Object {
	metadata := map[string]any{"namespace": ref.Namespace, "name": ref.Name}
	return object(map[string]any{"apiVersion": "v1", "kind": ref.Kind, "metadata": metadata, "stringData": map[string]any{"word": word}})
}

func needs(refs ...site.DataRef) []site.DataRef { return refs }

func required(name string) site.DataRef { return site.DataRef{Kind: "ConfigMap", Name: name} }

func optional(name string) site.DataRef {
	return site.DataRef{Kind: "ConfigMap", Name: name, Optional: true}
}

func secretNamed(name string) site.DataRef { return site.DataRef{Kind: "Secret", Name: name} }

func in(namespace string, ref site.DataRef) site.DataRef {
	ref.Namespace = namespace
	return ref
}

// clusters holds objects by the folder that they are applied in.
type clusters map[string][]*site.Object

// read applies them in an order that seed chooses, and returns the images less their host and tag, and the notes.
func (c clusters) read(t *testing.T, seed uint64) string {
	t.Helper()
	s, top := newSite(t, readers, nil)
	var steps []func()
	for _, name := range slices.Sorted(maps.Keys(c)) {
		for _, o := range c[name] {
			steps = append(steps, func() { top.In(folder(name)).Apply(o) })
		}
	}
	for _, i := range rand.New(rand.NewPCG(seed, 0)).Perm(len(steps)) {
		steps[i]()
	}
	s.Finish(t.Context())
	var found []string
	for _, line := range result(s).Lines() {
		line, _, _ = strings.Cut(strings.TrimPrefix(line, "image r.example/"), ":latest")
		found = append(found, line)
	}
	return strings.Join(found, ", ")
}

func (c clusters) expect(t *testing.T, want string) {
	t.Helper()
	for seed := range uint64(20) {
		if got := c.read(t, seed); got != want {
			t.Fatalf("order %d gives %q, want %q", seed, got, want)
		}
	}
}

func TestAReaderGetsWhatAnotherAppliesLater(t *testing.T) {
	clusters{".": {
		app("a", needs(required("one"), optional("two"))),
		app("b", needs(secretNamed("absent")), holder(required("one"), "first"), app("c", nil, holder(required("two"), "second"))),
	}}.expect(t, "a/first/second, b/none, c")
}

func TestAReaderWaitsForWhatAnEarlierOneHasDoneWithout(t *testing.T) {
	vars := secretNamed("vars")
	clusters{".": {app("root", needs(vars), app("a", needs(vars)), app("b", nil, holder(vars, "given")))}}.expect(t, "a/given, b, root/none")
}

func TestTheWaitOfTheShorterChainIsGivenUpFirst(t *testing.T) {
	clusters{".": {
		app("apps", nil, app("a", needs(secretNamed("values")))),
		app("secrets", needs(secretNamed("absent")), holder(secretNamed("values"), "given")),
	}}.expect(t, "a/given, apps, secrets/none")
}

func TestReadersThatWaitForEachOtherEnd(t *testing.T) {
	clusters{".": {
		app("a", needs(required("of-b")), holder(required("of-a"), "first")),
		app("b", needs(required("of-a")), holder(required("of-b"), "second")),
	}}.expect(t, "a/none, b/first, unresolved (a:1)")
}

func TestClustersWithTheSameNamesGetTheirOwnObjects(t *testing.T) {
	vars := required("vars")
	clusters{
		"eu/prod":      {app("prod", needs(vars)), holder(vars, "prod")},
		"eu/prod/apps": {app("below", needs(vars))},
		"us/lab":       {app("lab", needs(vars)), app("late", needs(secretNamed("absent")), holder(vars, "lab"))},
		"us/edge":      {app("beside", needs(vars))},
	}.expect(t, "below/prod, beside/lab, lab/lab, late/none, prod/prod")
}

func TestAClusterThatLacksAnObjectDoesNotGetItsTwins(t *testing.T) {
	vars := optional("vars")
	clusters{
		"prod":   {app("apps", needs(vars))},
		"lab":    {app("apps", needs(vars)), holder(vars, "lab")},
		"lab/ci": {app("ci", needs(vars))},
	}.expect(t, "apps/lab, apps/none, ci/lab")
}

func TestSourcesInOneLineGetTheirOwnObjects(t *testing.T) {
	s, _ := newSite(t, readers, nil)
	for _, name := range []string{"prod", "lab"} {
		top := s.Scope(t.Context(), config.Source{Path: "/" + name}, site.Checkout{})
		top.In(folder("config")).Apply(holder(required("vars"), name))
		top.In(folder("apps")).Apply(app(name, needs(required("vars"))))
	}
	s.Finish(t.Context())
	result(s).Expect(t, "image r.example/prod/prod:latest (prod:1)", "image r.example/lab/lab:latest (lab:1)")
}

func TestTheRightNamespaceOutranksNoneAndAWrongOneIsNotTaken(t *testing.T) {
	vars := optional("vars")
	clusters{".": {
		holder(vars, "bare"), app("late", nil, holder(in("a", vars), "own")), holder(in("a", optional("private")), "own"),
		app("a", needs(in("a", vars))), app("b", needs(in("b", vars), in("b", optional("private")))), app("c", needs(optional("private"))),
	}}.expect(t, "a/own, b/bare/none, c/own, late")
}

func TestAChoiceBetweenEquallyNearObjectsIsWarnedOfIfTheyDiffer(t *testing.T) {
	vars := required("vars")
	user := []*site.Object{app("a", needs(vars))}
	clusters{"apps": user, "one": {holder(vars, "same")}, "two": {holder(vars, "same")}}.expect(t, "a/same")
	clusters{"apps": user, "one": {holder(vars, "one")}, "two": {holder(vars, "two")}}.expect(t, "a/one, warning (vars:1)")
}

// randomApps returns some that need and apply one another's objects, of which a cluster has each at most once.
func randomApps(random *rand.Rand, prefix string, unplaced *[]site.DataRef) (apps []*site.Object) {
	for i := range random.IntN(max(1, 6-len(prefix))) {
		name := fmt.Sprint(prefix, i)
		var wanted []site.DataRef
		for range random.IntN(3) {
			ref := randomRefs(random)[0]
			ref.Optional = random.IntN(2) == 0
			wanted = append(wanted, ref)
		}
		applies := randomApps(random, name, unplaced)
		if len(*unplaced) > 0 && random.IntN(2) == 0 {
			applies = append(applies, holder((*unplaced)[0], name))
			*unplaced = (*unplaced)[1:]
		}
		apps = append(apps, app(name, wanted, applies...))
	}
	return apps
}

func randomRefs(random *rand.Rand) (refs []site.DataRef) {
	for _, i := range random.Perm(8) {
		refs = append(refs, site.DataRef{Kind: []string{"ConfigMap", "Secret"}[i%2], Namespace: fmt.Sprint("n", i/2%2), Name: fmt.Sprint("v", i/4)})
	}
	return refs
}

func TestTheResultDoesNotDependOnTheOrderOfApplying(t *testing.T) {
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 1))
		c := clusters{}
		for _, name := range []string{"a", "b", "c"} {
			unplaced := randomRefs(random)
			c[name] = randomApps(random, name, &unplaced)
		}
		want := c.read(t, 0)
		for order := range uint64(3) {
			if got := c.read(t, order+1); got != want {
				t.Fatalf("seed %d gives\n%s\nor\n%s", seed, got, want)
			}
		}
	}
}

func TestOnlyFinishGivesUpOnAnObjectThatAChartMayRender(t *testing.T) {
	s, top := newSite(t, readers, nil)
	top.Apply(app("a", needs(required("rendered"))), app("b", needs(required("absent"))), app("c", needs(optional("absent"))))
	s.Settle(t.Context())
	result(s).Expect(t, "image r.example/c/none:latest (c:1)")
	top.Apply(holder(required("rendered"), "late"))
	s.Finish(t.Context())
	result(s).Expect(t, "image r.example/c/none:latest (c:1)", "image r.example/a/late:latest (a:1)", "image r.example/b/none:latest (b:1)", "unresolved (b:1)")
	expectMessage(t, result(s).Messages(), "App b: no source has the ConfigMap absent")
}

func TestListAndUnusedWaitForTheOtherReaders(t *testing.T) {
	var unused []string
	s, top := newSite(t, readers, nil)
	top.Enqueue(app("lister", nil), func(s *site.Scope, _ *site.Object) error {
		unused = nil
		all, err := s.List(site.ConfigMap)
		for _, o := range all {
			isUnused, err := s.Unused(o)
			if err != nil {
				return err
			}
			unused = append(unused, fmt.Sprint(o.Name, " ", isUnused))
		}
		return err
	})
	top.Apply(holder(required("z"), "z"), app("a", needs(optional("absent")), holder(required("y"), "y")), app("b", needs(required("absent"), required("z"))))
	s.Finish(t.Context())
	if got := strings.Join(unused, ", "); got != "y true, z false" {
		t.Errorf("got %s", got)
	}
}

func TestAPartThatFailsOrWaitsHoldsUpNoOther(t *testing.T) {
	s, top := newSite(t, nil, nil)
	top.Enqueue(app("a", nil), func(s *site.Scope, o *site.Object) error {
		return site.ReadEach(s, o.Origin, []string{"absent", "present"}, func(name string) error {
			_, err := s.Find(required(name).Ref())
			if err == nil {
				s.AddImage(o.Origin, "r.example/"+name)
			}
			return err
		})
	})
	top.Apply(holder(required("present"), "x"))
	s.Settle(t.Context())
	result(s).Expect(t, "image r.example/present:latest (a:1)")
	s.Finish(t.Context())
	result(s).Expect(t, "image r.example/present:latest (a:1)", "unresolved (a:1)")
}

func TestAReaderThatCrashesQuotesNothingAndStopsNoOther(t *testing.T) {
	s, top := newSite(t, readers, nil)
	top.Enqueue(app("a", nil), func(*site.Scope, *site.Object) error { panic(secret) })
	top.Apply(app("b", nil))
	s.Finish(t.Context())
	result(s).Expect(t, "unresolved (a:1)", "image r.example/b:latest (b:1)")
	expectMessage(t, result(s).Messages(), "crashed")
}

func TestNoReaderRunsOnceTheContextHasEnded(t *testing.T) {
	s, top := newSite(t, readers, nil)
	ctx, cancel := context.WithCancel(t.Context())
	top.Enqueue(app("a", nil), func(s *site.Scope, _ *site.Object) error {
		cancel()
		return s.Context().Err()
	})
	top.Apply(app("b", nil))
	s.Finish(ctx)
	result(s).Expect(t, "unresolved (a:1)")
}

// Allocations stand in for time, which a busy machine would blur.
func TestTenTimesTheObjectsOfOneNameTakeTenTimesTheWork(t *testing.T) {
	for name, place := range map[string]func(c clusters, name string, vars site.DataRef){
		"clusters": func(c clusters, name string, vars site.DataRef) {
			c[name] = []*site.Object{app(name, needs(vars)), app(name+"-late", needs(secretNamed(name)), holder(vars, name))}
		},
		"namespaces": func(c clusters, name string, vars site.DataRef) {
			c["."] = append(c["."], app(name, needs(in(name, vars))), app(name+"-late", needs(secretNamed(name)), holder(in(name, vars), name)))
		},
	} {
		work := func(count int) float64 {
			c := clusters{}
			for i := range count {
				place(c, fmt.Sprint("a", i), required("vars"))
			}
			return testing.AllocsPerRun(1, func() { c.read(t, 0) })
		}
		if ratio := work(500) / work(50); ratio > 11 {
			t.Errorf("ten times the %s take %.1f times the work", name, ratio)
		}
	}
}
