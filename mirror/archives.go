package mirror

import (
	"context"
	"log/slog"
	"runtime"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// parallelArchives bounds the stored chart archives that are in memory at once.
const parallelArchives = 4

// cores is read at the start, since a command may raise GOMAXPROCS for its writes.
var cores = runtime.GOMAXPROCS(0)

// Archives reads, checks, renders and rewrites the archives of charts.
type Archives struct {
	store *store.Store
	cfg   *config.Config
	log   *slog.Logger
	gate  *signature.Gate

	reading      *semaphore.Weighted
	rendering    *semaphore.Weighted
	rewriting    *parallel.Limit[digest.Digest]
	downloading  blobLocks
	facts        *lru.Cache[digest.Digest, facts]
	unrewritable *lru.Cache[store.Ref, *problem.Error]
	installers   *lru.Cache[string, Discovery]
	tidyRenders  *sync.Once
	// saves says whether what was worked out is also cached on disk.
	saves bool
}

func newArchives(s *store.Store, cfg *config.Config, log *slog.Logger) *Archives {
	a := &Archives{
		store:       s,
		cfg:         cfg,
		log:         log,
		rewriting:   parallel.NewLimit[digest.Digest](1),
		downloading: newBlobLocks(),
		tidyRenders: &sync.Once{},
		gate:        signature.NewGate(s, cfg),
		reading:     semaphore.NewWeighted(parallelArchives),
		rendering:   semaphore.NewWeighted(int64(cores)),
	}
	a.facts, _ = lru.New[digest.Digest, facts](rememberedFacts) // the size is positive
	a.unrewritable, _ = lru.New[store.Ref, *problem.Error](rememberedFacts)
	a.installers, _ = lru.New[string, Discovery](rememberedInstallers)
	return a
}

// Config returns the configuration that a was made for.
func (a *Archives) Config() *config.Config { return a.cfg }

// Store returns the store that a reads.
func (a *Archives) Store() *store.Store { return a.store }

// Log returns the logger.
func (a *Archives) Log() *slog.Logger { return a.log }

// Saving returns an Archives that also keeps its facts and renders in the data folder's cache.
func (a *Archives) Saving() *Archives {
	saving := *a
	saving.saves = true
	return &saving
}

// withArchive calls use with an archive's bytes, of which only a few are in memory at once.
func (a *Archives) withArchive(ctx context.Context, from graph.Repository, archive ocispec.Descriptor, use func([]byte) error) error {
	if err := a.reading.Acquire(ctx, 1); err != nil {
		return err
	}
	defer a.reading.Release(1)
	content, err := graph.ReadBlob(ctx, from, archive, chartfile.MaxSize)
	if err != nil {
		return err
	}
	return use(content)
}

// withStored is withArchive for an archive that a repository of the store serves.
func (a *Archives) withStored(ctx context.Context, repo string, archive digest.Digest, use func([]byte) error) error {
	return a.withArchive(ctx, graph.StoredRepository{Store: a.store, Name: repo}, ocispec.Descriptor{Digest: archive}, use)
}
