package model

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/atoll/atoll/sync"
)

// step is one kind of thing that can happen. It reports false if it cannot happen now.
type step struct {
	name   string
	weight int
	take   func(*sequence) bool
}

var steps = []step{
	{"publish", 8, (*sequence).publish},
	{"move a tag", 7, (*sequence).moveTag},
	{"fault", 8, (*sequence).breakUpstream},
	{"heal", 8, (*sequence).healUpstream},
	{"edit the config", 5, (*sequence).editConfig},
	{"sync", 30, (*sequence).sync},
	{"pull through", 6, (*sequence).pullAny},
	{"push", 3, (*sequence).push},
	{"export", 30, (*sequence).export},
	{"import", 14, (*sequence).importAny},
	{"abandon", 10, (*sequence).abandon},
	{"remove", 8, (*sequence).remove},
	{"gc", 5, (*sequence).collect},
	{"gc by a keep rule", 3, (*sequence).collectByRule},
	{"damage", 4, (*sequence).damage},
}

// sequence is two sites, their upstream, and the model beside them.
type sequence struct {
	*run
	t       *testing.T
	seed    uint64
	random  *rand.Rand
	dir     string
	history []string

	remote    *remote
	outside   *site
	inside    *site
	onlyAMD64 bool

	// These spare most of the syncs and exports that would have nothing to do.
	newsForSync   bool
	newsForExport bool

	selection selection
	// withheld holds the versions of app that the last sync selected and did not serve.
	withheld []name
	// helperDenied holds the charts whose last sync was told that there is no helper image.
	helperDenied map[name]bool
	// synced holds the versions of app that any sync has selected.
	synced map[name]bool

	bundles []*bundle
	// imported adds up the installs of all imports, less what was removed.
	imported installs
	// importedBare holds the charts that came with no word on their images, and that have had none since.
	importedBare installs
	// described holds the names that came in any other way.
	described map[name]bool
	// importedAll means that a bundle of a whole store has come, with old images and their gaps.
	importedAll bool
	// awaited holds the names that imports began to bring, and did not serve.
	awaited map[name]bool
	// unfinished holds the bundles whose last import was killed or withheld something.
	unfinished map[*bundle]bool
	// stayed holds the tags that are not where their last import named them.
	stayed map[name]bool
	// losses counts the steps that took something from the store inside.
	losses int
}

func newSequence(t *testing.T, r *run, remote *remote, seed uint64) *sequence {
	return &sequence{
		run:          r,
		t:            t,
		seed:         seed,
		random:       rand.New(rand.NewPCG(seed, 0)),
		dir:          filepath.Join(r.root, fmt.Sprint(seed)),
		remote:       remote,
		newsForSync:  true,
		helperDenied: map[name]bool{},
		synced:       map[name]bool{},
		imported:     installs{},
		importedBare: installs{},
		described:    map[name]bool{},
		awaited:      map[name]bool{},
		unfinished:   map[*bundle]bool{},
		stayed:       map[name]bool{},
	}
}

// begin starts both sites with empty stores, and returns what removes them.
func (q *sequence) begin(selected selection) (end func()) {
	q.remote.reset()
	q.onlyAMD64 = q.oneIn(2)
	q.selection = selected
	q.log("begin with %+v, only amd64: %t", q.selection, q.onlyAMD64)
	q.outside = q.newSite("outside", q.outsideConfig())
	q.inside = q.newSite("inside", "offline: true\n")
	q.check(q.outside)
	q.check(q.inside)
	return func() {
		q.outside.close()
		q.inside.close()
		os.RemoveAll(q.dir)
	}
}

func (q *sequence) takeRandomSteps() {
	end := q.begin(q.randomSelection())
	defer end()
	for range q.random.IntN(3) {
		q.publish()
	}
	if q.oneIn(6) {
		q.log("%s %s", helperImage.repo, absent)
		q.remote.setFault(helperImage.repo, absent)
	}
	for taken := 0; taken < *length; {
		s := q.randomStep()
		if s.take(q) {
			q.count("step " + s.name)
			taken++
		}
	}
	q.checkAudit(q.outside)
	q.checkAudit(q.inside)
}

func (q *sequence) randomStep() step {
	var weighted []step
	for _, s := range steps {
		for range s.weight {
			weighted = append(weighted, s)
		}
	}
	return pick(q, weighted)
}

// check follows every step that could have changed a site.
func (q *sequence) check(s *site) {
	q.look(s)
	q.checkVerdict(s)
}

// look runs verify, and has a client pull every name.
func (q *sequence) look(s *site) {
	var err error
	s.verdict, err = sync.Verify(context.Background(), s.mirror, sync.Target{})
	q.must(err)
	before := s.view
	s.view = s.client.pullAll()
	if s == q.outside && !maps.Equal(before, s.view) {
		q.newsForExport = true
	}
}

// checkVerdict holds verify to the rule of the proof.
func (q *sequence) checkVerdict(s *site) {
	verdict := "failed"
	if s.passesStrictly() {
		verdict = "passed"
	} else if s.passes() {
		verdict = "warned"
	}
	q.log("  verify %s %s", verdict, s)
	if len(s.view) > 0 {
		q.count(fmt.Sprintf("verify %s %s", verdict, s))
	}
	if !s.passes() {
		return
	}
	if gaps := q.proved(s).gaps(s.view); len(gaps) > 0 {
		q.fail("verify passes %s, but a client cannot fetch %v", s, gaps)
	}
	if lib := newestLib(s.view); slices.Contains(q.proved(s).needs(s.view), lib) && !s.view[libImages[lib]].complete {
		q.count("verify passed without the image of a newer dependency")
		if s.passesStrictly() {
			q.fail("verify --strict passes %s, but Helm takes %s, whose image a client cannot fetch", s, lib)
		}
	}
	if s == q.inside && len(q.awaited) > 0 {
		q.fail("verify passes inside, but an unfinished import has not brought %v", q.awaited)
	}
	if s == q.inside && len(q.stayed) > 0 && s.passesStrictly() {
		q.fail("verify --strict passes inside, but %v did not follow an import", q.stayed)
	}
}

func (q *sequence) oneIn(n int) bool { return q.random.IntN(n) == 0 }

func pick[T any](q *sequence, among []T) T { return among[q.random.IntN(len(among))] }

func (q *sequence) eitherSite() *site { return pick(q, []*site{q.outside, q.inside}) }

func (q *sequence) log(format string, args ...any) {
	q.history = append(q.history, fmt.Sprintf(format, args...))
}

func (q *sequence) must(err error) {
	q.t.Helper()
	if err != nil {
		q.fail("%v", err)
	}
}

func (q *sequence) fail(format string, args ...any) {
	q.t.Helper()
	q.t.Fatalf("seed %d: %s\n%s\nrun it again with -sequences=1 -seed=%[1]d -steps=%[4]d; where a kill lands also depends on the scheduler",
		q.seed, fmt.Sprintf(format, args...), strings.Join(q.history, "\n"), *length)
}
