package store_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/registry/internal/storetest"
	"github.com/atoll/atoll/registry/store"
)

var (
	platformManifest = storetest.Image("amd64")
	imageIndex       = upstream.Index(platformManifest)
)

// ask notes steps like "HEAD tag" and "GET index by crane", in which the tag leads to imageIndex.
func ask(s *storetest.Store, steps ...string) {
	for _, step := range steps {
		step, client, _ := strings.Cut(step, " by ")
		method, what, _ := strings.Cut(step, " ")
		r := store.Request{Head: method == "HEAD", Index: what != "platform", UserAgent: client}
		r.Digest = imageIndex.Digest()
		if !r.Index {
			r.Digest = platformManifest.Digest()
		}
		r.PulledName = store.PulledName{Repo: "app", Reference: r.Digest.String()}
		if what == "tag" {
			r.Reference = what
		}
		s.Pulls.Names.Note(r)
	}
}

func pulledNames(t *testing.T, s *storetest.Store) string {
	t.Helper()
	pulls, _, err := s.Pulls.Names.List(t.Context())
	storetest.Must(t, err)
	words := strings.NewReplacer(imageIndex.Digest().String(), "index", platformManifest.Digest().String(), "platform")
	var names []string
	for _, pull := range pulls {
		names = append(names, words.Replace(pull.Reference))
	}
	slices.Sort(names)
	return strings.Join(slices.Compact(names), " ")
}

func TestADigestCountsUnlessItIsOnlyAStepOfAnotherPull(t *testing.T) {
	for steps, want := range map[string]string{
		"HEAD tag":                                 "tag",
		"HEAD tag, GET index, GET platform":        "tag",
		"GET tag, GET platform":                    "tag",
		"HEAD tag, HEAD tag, GET index, GET index": "tag",
		"HEAD index, GET index, GET platform":      "index",
		"GET platform":                             "platform",
		"GET tag, HEAD platform":                   "platform tag",
		"GET tag, GET index":                       "index tag",
		"GET index, HEAD tag":                      "index tag",
		"HEAD tag, GET index, GET index":           "index tag",
		"HEAD tag, GET index by crane":             "index tag",
		"HEAD tag, wait, GET index":                "index tag",
		"GET tag, wait, GET platform":              "platform tag",
		"GET index, wait, HEAD tag, GET index":     "index tag",
	} {
		t.Run(steps, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				dir := t.TempDir()
				s := storetest.OpenFolder(t, dir)
				s.Put("app", "tag", imageIndex, store.PulledThrough)
				for step := range strings.SplitSeq(steps, ", ") {
					time.Sleep(time.Millisecond)
					if step == "wait" {
						time.Sleep(time.Hour)
					} else {
						ask(s, step)
					}
				}
				if got := pulledNames(t, s); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
				storetest.Must(t, s.Close())
				time.Sleep(time.Hour)
				if got := pulledNames(t, storetest.OpenFolder(t, dir)); got != want {
					t.Errorf("after a restart, got %q, want %q", got, want)
				}
			})
		})
	}
}

func TestMadeUpNamesPushOutNoneThatWasServed(t *testing.T) {
	s := storetest.Open(t)
	ask(s, "GET tag")
	flood := func(outcome store.PullOutcome) (kept int, dropped time.Time) {
		for i := range 2 * store.MaxServedNames {
			s.Pulls.Names.Note(store.Request{NamedPull: store.NamedPull{PulledName: store.PulledName{Repo: "flood", Reference: fmt.Sprint(i)}, Outcome: outcome}})
		}
		pulls, dropped, err := s.Pulls.Names.List(t.Context())
		storetest.Must(t, err)
		if pulls[len(pulls)-1].Reference != "tag" {
			t.Errorf("%s names pushed out the one that was served", outcome)
		}
		return len(pulls), dropped
	}
	if kept, dropped := flood(store.Absent); kept != 1 || !dropped.IsZero() {
		t.Errorf("of absent names it kept %d, and dropped some at %v", kept-1, dropped)
	}
	if kept, dropped := flood(store.NotAllowed); kept > 2*store.MaxUnservedNames || dropped.IsZero() {
		t.Errorf("of refused names it kept %d, and dropped some at %v", kept-1, dropped)
	}
}

func BenchmarkNoteAPull(b *testing.B) {
	s, err := store.Open(b.Context(), &config.Config{Data: b.TempDir()})
	if err != nil {
		b.Fatal(err)
	}
	defer s.Close()
	r := store.Request{Head: true, Index: true, UserAgent: "containerd/v2.1.4"}
	r.NamedPull = store.NamedPull{PulledName: store.PulledName{Repo: "docker.io/library/nginx", Reference: "1.27"}, Digest: imageIndex.Digest()}
	for b.Loop() {
		s.Pulls.Names.Note(r)
	}
}
