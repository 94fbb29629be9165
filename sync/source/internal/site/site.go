package site

import (
	"context"
	"crypto/sha256"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// The limits of one reading of all sources.
const (
	// MaxObjects bounds those that are applied or generated.
	MaxObjects = 200_000
	maxCharts  = 20_000
	// maxNesting bounds a chain of Kustomizations, Applications and charts that install one another.
	maxNesting = 32
)

// Reader does what a controller would do for an object. Its error makes the object unresolved.
// It must pass on, wrapped or not, any error of [Scope.Find], [Scope.FindOptional] and [Scope.List] for
// which [Waits] is true, and is then called again from the start, so it looks things up before it adds any.
type Reader func(*Scope, *Object) error

// Site holds the objects of all sources, and what was found in them.
type Site struct {
	Found
	// Budget is for the trees of all its sources.
	Budget tree.Budget

	cfg     *config.Config
	readers map[Type]Reader
	remote  Remote // nil if nothing may be fetched
	fetched map[string]fetched

	index  map[slot][]*Object
	ofType map[Type][]*Object
	// tops holds the installing objects that each cluster begins with.
	tops     map[string]map[Ref]bool
	applied  map[[sha256.Size]byte]bool
	reported map[string]bool // all that is in Found
	unread   []Note          // what is unresolved in unlisted sources
	used     map[string]bool // the objects that a lookup has returned, by useKey
	queue    queue
	packed   map[tree.Path][]byte // the archives of local charts, which many releases may share
	// hasSecret means that a Secret's value could be read. Readers copy, join and encode values, so any later release may hold it.
	hasSecret bool

	manifests mirror.Manifests
	workloads map[mirror.Workload]workload
	resources []Operator // the custom resources whose fields do not tell their images
}

// New returns an empty site. remote may be nil.
func New(cfg *config.Config, readers map[Type]Reader, remote Remote) *Site {
	return &Site{
		cfg:       cfg,
		readers:   readers,
		remote:    remote,
		fetched:   map[string]fetched{},
		index:     map[slot][]*Object{},
		ofType:    map[Type][]*Object{},
		applied:   map[[sha256.Size]byte]bool{},
		reported:  map[string]bool{},
		tops:      map[string]map[Ref]bool{},
		used:      map[string]bool{},
		queue:     queue{parked: map[slot][]*wait{}},
		workloads: map[mirror.Workload]workload{},
		packed:    map[tree.Path][]byte{},
	}
}

// Settle runs the readers until only those are left that lack an object which a chart may yet render.
func (s *Site) Settle(ctx context.Context) { s.run(ctx, forAll) }

// Finish is Settle for when no chart is left to render. What is still missing is unresolved.
// It may add releases too.
func (s *Site) Finish(ctx context.Context) {
	s.run(ctx, forUsers)
	s.listUnread()
}

func (s *Site) run(ctx context.Context, longest waitPriority) {
	for ctx.Err() == nil {
		t := s.queue.next(longest)
		if t == nil {
			return
		}
		t.scope.entry.ctx = ctx
		err := s.read(t)
		if awaited, waits := awaitedBy(err); waits {
			s.queue.park(t, awaited)
		} else if err != nil {
			t.scope.Unresolved(t.object.Origin, err)
		}
	}
}

// read survives a panic in another tool's library, whose text may quote a secret.
func (s *Site) read(t *task) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = problem.New("", "reading it crashed with a %T", cause).Fix("check that its own tool takes it, and report this")
		}
	}()
	return t.read(t.scope, t.object)
}
