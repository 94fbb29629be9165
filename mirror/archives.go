package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"runtime"
	"sync"

	"github.com/Masterminds/semver/v3"
	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"golang.org/x/sync/semaphore"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
)

// parallelArchives bounds the stored chart archives that are in memory at once.
const parallelArchives = 4

// cores is read at the start, since a command may raise GOMAXPROCS for its writes.
var cores = runtime.GOMAXPROCS(0)

// factsVersion must change whenever chartfile.Read finds other facts in an archive.
const factsVersion = 4

const rememberedFacts = 1024

// Archives reads, checks, renders and rewrites the archives of charts.
type Archives struct {
	store *store.Store
	cfg   *config.Config
	log   *slog.Logger
	gate  *signature.Gate

	reading      *semaphore.Weighted
	rendering    *semaphore.Weighted
	rewriting    *parallel.Limit[digest.Digest]
	downloading  downloadTurns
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
		downloading: newDownloadTurns(),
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

// facts is what Atoll needs of an archive. It is cached by the archive's digest, so that a
// sync opens only the archives that are new.
type facts struct {
	Name          string           `json:"name"`
	Version       string           `json:"version"`
	Needs         []chartfile.Need `json:"needs,omitempty"`
	RemoteSchemas []string         `json:"remoteSchemas,omitempty"`
}

func (a *Archives) factsCache(archive digest.Digest) (cache filecache.Dir[facts], key string) {
	return filecache.Dir[facts](filepath.Join(a.store.Disk.CacheDir(), "charts")), fmt.Sprint(factsVersion, " ", archive)
}

// read refuses an archive that is unsafe or that Helm would refuse, and remembers the facts of any other.
func (a *Archives) read(archive []byte) (*chart.Metadata, facts, error) {
	file, err := chartfile.Read(archive)
	if err != nil {
		return nil, facts{}, problem.New(problem.InvalidChart, "%w", err)
	}
	f := facts{Name: file.Metadata.Name, Version: file.Metadata.Version, Needs: file.Needs, RemoteSchemas: file.RemoteSchemas}
	d := digest.FromBytes(archive)
	a.facts.Add(d, f)
	if a.saves {
		cache, key := a.factsCache(d)
		cache.Create(key, f).Close(true)
	}
	return file.Metadata, f, nil
}

// factsOf returns the facts of an archive in a repository.
func (a *Archives) factsOf(ctx context.Context, from graph.Repository, archive ocispec.Descriptor) (f facts, err error) {
	if f, ok := a.facts.Get(archive.Digest); ok {
		return f, nil
	}
	if a.store != nil {
		cache, key := a.factsCache(archive.Digest)
		if f, entry := cache.Open(key); entry != nil {
			a.facts.Add(archive.Digest, f)
			return f, entry.Close()
		}
	}
	err = a.with(ctx, from, archive, func(content []byte) (err error) {
		_, f, err = a.read(content)
		return err
	})
	return f, err
}

// with calls use with an archive's bytes, of which only a few are in memory at once.
func (a *Archives) with(ctx context.Context, from graph.Repository, archive ocispec.Descriptor, use func([]byte) error) error {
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

// withStored is with for an archive that a repository of the store serves.
func (a *Archives) withStored(ctx context.Context, repo string, archive digest.Digest, use func([]byte) error) error {
	return a.with(ctx, graph.StoredRepository{Store: a.store, Name: repo}, ocispec.Descriptor{Digest: archive}, use)
}

// Validate returns the version that a chart gives itself, or an error that is [store.ErrNotChart]
// if it is unsafe or Helm would refuse it. Every chart that is synced, pulled through, pushed,
// exported or imported passes here, so none is taken in one place and refused in another.
func (a *Archives) Validate(ctx context.Context, from graph.Repository, m *store.Manifest) (version string, err error) {
	switch {
	case m.ChartConfig().Size > store.MaxChartConfigSize:
		return "", fmt.Errorf("%w: its metadata is larger than the limit of %d MiB", store.ErrNotChart, store.MaxChartConfigSize>>20)
	case m.ChartArchive().Size > chartfile.MaxSize:
		return "", fmt.Errorf("%w: its archive is larger than the limit of %d MiB", store.ErrNotChart, chartfile.MaxSize>>20)
	}
	config, err := graph.ReadBlob(ctx, from, m.ChartConfig(), store.MaxChartConfigSize)
	if err != nil {
		return "", fmt.Errorf("its config: %w", err)
	}
	claim, err := store.ParseChart(m, config)
	if err != nil {
		return "", err
	}
	f, err := a.factsOf(ctx, from, m.ChartArchive())
	if errors.Is(err, store.ErrNotChart) {
		return "", fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	if err != nil {
		return "", fmt.Errorf("its archive: %w", err)
	}
	return cmp.Or(claim.Metadata.Version, f.Version), nil
}

// Validator is [Archives.Validate] for work that has no store.
type Validator func(ctx context.Context, from graph.Repository, m *store.Manifest) (version string, err error)

// NewValidator returns one that is safe for concurrent use.
func NewValidator() Validator {
	a := &Archives{reading: semaphore.NewWeighted(parallelArchives)}
	a.facts, _ = lru.New[digest.Digest, facts](rememberedFacts) // the size is positive
	return a.Validate
}

// SameVersion compares as Helm does, so a leading "v" and build metadata do not count.
func SameVersion(a, b string) bool {
	va, errA := semver.NewVersion(a)
	vb, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && va.Equal(vb)
}
