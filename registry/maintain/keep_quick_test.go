package maintain_test

import (
	"fmt"
	"maps"
	"math/rand"
	"slices"
	"testing"
	"testing/quick"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// thing is a chart or an image, as a model of the store knows it.
type thing struct {
	repo, tag string
	ownRight  bool
	manifests []store.Ref // its own, and those of its parts
	needs     []*thing
}

// randomStore has images and charts whose versions are in the order of the list.
type randomStore struct {
	*storetest.Store
	random *rand.Rand
	things []*thing
}

func (s *randomStore) add(repo, tag string, a upstream.Artifact, origin store.Origin) *thing {
	added := &thing{repo: repo, tag: tag, ownRight: origin == store.Pushed}
	added.manifests = []store.Ref{{Repo: repo, Digest: s.Put(repo, tag, a, origin)}}
	for _, child := range a.Children {
		added.manifests = append(added.manifests, store.Ref{Repo: repo, Digest: child.Digest()})
	}
	if s.random.Intn(3) == 0 {
		added.manifests = append(added.manifests, store.Ref{Repo: repo, Digest: s.Put(repo, "", upstream.Referrer(a, "application/example", "signature"), origin)})
	}
	s.things = append(s.things, added)
	return added
}

func (s *randomStore) fill() {
	for i := range 6 {
		repo, tag := fmt.Sprint("registry.example/app", s.random.Intn(2)), fmt.Sprintf("1.%d.0", i+7)
		image := storetest.Image(tag)
		if s.random.Intn(3) == 0 {
			image = upstream.Index(image, storetest.Image("shared"))
		}
		if s.random.Intn(4) == 0 {
			tag = ""
		}
		s.add(repo, tag, image, []store.Origin{store.Pushed, store.Imported, store.Synced}[s.random.Intn(3)])
	}
	images := s.things
	for i := range 3 {
		version := fmt.Sprintf("1.%d.0", i+9)
		chart := s.add("web", version, storetest.Chart("web", version), store.Pushed)
		needs := store.Needs{Rendered: true}
		for _, j := range s.random.Perm(len(images))[:2] {
			name := images[j].repo + ":" + images[j].tag
			if images[j].tag == "" || s.random.Intn(2) == 0 {
				name = images[j].manifests[0].String()
			}
			needs.Images = append(needs.Images, store.NeededImage{Image: name, Kind: "pod"})
			chart.needs = append(chart.needs, images[j])
		}
		s.AddToRecord("web", chart.manifests[0].Digest, store.ChartRecord{Needs: needs})
	}
}

// expected returns the manifests that rules leave, by the words of the manual.
func (s *randomStore) expected(rules map[string]*config.KeepRule, selected *thing) map[store.Ref]bool {
	needed := map[*thing]bool{}
	for _, chart := range s.things {
		for _, image := range chart.needs {
			needed[image] = true
		}
	}
	stays := map[store.Ref]bool{}
	newer := map[string]int{}
	for _, it := range slices.Backward(s.things) {
		rule := rules[it.repo]
		exempt := rule != nil && rule.Versions == 0 && (it.tag != "" || rule.Untagged == 0)
		if needed[it] && !it.ownRight && !exempt && it != selected {
			continue
		}
		kept := rule == nil || exempt || it == selected || it.tag == "" && rule.Untagged == 0 || it.tag != "" && newer[it.repo] < rule.Versions
		if it.tag != "" {
			newer[it.repo]++
		}
		for _, part := range append(slices.Clip(it.needs), it) {
			for _, ref := range part.manifests {
				stays[ref] = stays[ref] || kept
			}
		}
	}
	maps.DeleteFunc(stays, func(_ store.Ref, kept bool) bool { return !kept })
	return stays
}

func (s *randomStore) served(t *testing.T) map[store.Ref]bool {
	served := map[store.Ref]bool{}
	for _, it := range s.things {
		for _, ref := range it.manifests {
			if isServed(t, s.Store, ref.Repo, ref.Digest) {
				served[ref] = true
			}
		}
	}
	return served
}

func outline(c *maintain.Collected) string {
	var items []string
	for _, e := range c.Evicted {
		items = append(items, fmt.Sprint(e.Names, e.Retention))
	}
	return fmt.Sprint(items, c.Blobs, c.Freed, c.Size)
}

func TestKeepLeavesJustWhatItsRulesSayAndThatComplete(t *testing.T) {
	taken := 0
	property := func(seed int64) bool {
		s := &randomStore{Store: openSmall(t), random: rand.New(rand.NewSource(seed))}
		s.fill()
		choices := []*config.KeepRule{nil, {}, {Versions: 1}, {Untagged: time.Nanosecond}, {Versions: 1, Untagged: time.Nanosecond}, {Versions: 2, Untagged: time.Nanosecond}}
		rules := map[string]*config.KeepRule{"web": {Versions: 1 + s.random.Intn(2)}}
		for _, repo := range []string{"registry.example/app0", "registry.example/app1"} {
			rules[repo] = choices[s.random.Intn(len(choices))]
		}
		selected := s.things[s.random.Intn(len(s.things))]
		run := func(rules map[string]*config.KeepRule, dryRun bool) *maintain.Collected {
			policy := keepPolicy(s.Store, config.KeepRule{})
			policy.DryRun = dryRun
			policy.Keep = func(repo string) *config.KeepRule { return rules[repo] }
			policy.Needs.Selected = []*graph.Root{{Edge: graph.Edge{Repo: selected.repo, Digest: selected.manifests[0].Digest}}}
			return collect(t, s.Store, policy)
		}
		before := s.served(t)
		unmatched := run(nil, false)
		planned := run(rules, true)
		if len(unmatched.Evicted)+unmatched.Blobs > 0 || !maps.Equal(before, s.served(t)) {
			t.Errorf("no rule, or a dry run, took %s", outline(unmatched))
		}
		done := run(rules, false)
		if outline(done) != outline(planned) {
			t.Errorf("the dry run said %s, and the run took %s", outline(planned), outline(done))
		}
		if got, want := s.served(t), s.expected(rules, selected); !maps.Equal(got, want) {
			t.Errorf("after %s the store has\n%v\nwant\n%v", outline(done), got, want)
		}
		if again := run(rules, false); len(again.Evicted)+again.Blobs > 0 {
			t.Errorf("a second run took %s", outline(again))
		}
		s.ExpectSound()
		taken += len(done.Evicted)
		return !t.Failed()
	}
	stores := 6
	if storetest.InBucket() {
		stores = 2 // each write is a request there, and the rules are the same
	}
	must(t, quick.Check(property, &quick.Config{MaxCount: stores, Rand: rand.New(rand.NewSource(1))}))
	if taken == 0 {
		t.Error("no rule took anything")
	}
}
