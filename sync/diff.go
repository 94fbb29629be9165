package sync

import (
	"context"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
)

// DiffOptions name a chart, and two of its versions or ranges.
type DiffOptions struct {
	Target Target `json:"target"`
	From   string `json:"from"`
	To     string `json:"to"`
}

// Difference is what an upgrade adds and drops. Its lists are never nil.
type Difference struct {
	// Chart is its repository at Atoll.
	Chart string   `json:"chart"`
	From  Resolved `json:"from"`
	To    Resolved `json:"to"`
	// Changes has all that either version needs.
	Changes []Change `json:"changes"`
	Bytes
	// Fetch counts the bytes of the second version that the store lacks.
	Fetch int64 `json:"fetchBytes"`

	Failures []report.Problem `json:"failures"`
	Warnings []report.Problem `json:"warnings"`
}

// Resolved is the version that a range stands for.
type Resolved struct {
	Asked   string `json:"asked"`
	Version string `json:"version"`
	// Stored means that it was read from the store, and not from its upstreams.
	Stored bool `json:"stored"`
}

// Bytes counts the blobs that only one of two versions has, each once.
type Bytes struct {
	Added   int64 `json:"addedBytes"`
	Dropped int64 `json:"droppedBytes"`
}

// Diff compares what two versions of a chart need. It stores nothing, and downloads no layers.
func Diff(ctx context.Context, m *mirror.Mirror, opts DiffOptions) (*Difference, error) {
	for _, asked := range []string{opts.From, opts.To} {
		if _, err := config.ParseVersions(asked); err != nil {
			return nil, problem.New(problem.Misuse, "%q is neither a version nor a range", asked).
				Fix(`write it like 1.16.2 or "~1.16", or "*" for the newest`)
		}
	}
	d := differ{mirror: m, target: opts.Target}
	from, err := d.readFrom(ctx, opts.From)
	if err != nil {
		return nil, err
	}
	to, err := d.readTo(ctx, opts.To)
	if err != nil {
		return nil, err
	}
	result := &Difference{Chart: to.chart, From: from.Resolved, To: to.Resolved}
	result.Changes, result.Bytes = compare(from, to)
	result.Failures = mergeProblems(from.Report().Failures, to.Report().Failures)
	result.Warnings = mergeProblems(from.Report().Warnings, to.Report().Warnings)
	result.Fetch, err = to.blobs().sizeLacking(ctx, m.Store())
	return result, err
}

func mergeProblems(first, second []report.Problem) []report.Problem {
	for _, p := range second {
		if !slices.ContainsFunc(first, func(other report.Problem) bool { return other.String() == p.String() }) {
			first = append(first, p)
		}
	}
	return first
}

// blobSet holds the size of each blob.
type blobSet map[digest.Digest]int64

func (s *side) blobs() blobSet {
	all := blobSet{}
	for _, n := range s.needs {
		maps.Copy(all, n.blobs)
	}
	return all
}

func (b blobSet) sizeWithout(other blobSet) (total int64) {
	for d, size := range b {
		if _, shared := other[d]; !shared {
			total += size
		}
	}
	return total
}

func (b blobSet) sizeLacking(ctx context.Context, s *store.Store) (total int64, err error) {
	for d, size := range b {
		_, err := s.Blobs.Check(ctx, store.AnyRepo, ocispec.Descriptor{Digest: d, Size: size})
		if store.Lost(err) {
			total += size
		} else if err != nil {
			return 0, err
		}
	}
	return total, nil
}
