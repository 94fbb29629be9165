package mirror

import (
	"context"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/registry/parallel"
)

// otherHostTimeout is how long a download waits for the same blob to come from another host,
// which may be a slow one.
const otherHostTimeout = 5 * time.Second

// blobLocks keeps a blob that several images share from being downloaded for each.
type blobLocks struct {
	fromHost *parallel.Limit[hostBlob]
	fromAny  *parallel.Limit[digest.Digest]
}

type hostBlob struct {
	host   string
	digest digest.Digest
}

func newBlobLocks() blobLocks {
	return blobLocks{fromHost: parallel.NewLimit[hostBlob](1), fromAny: parallel.NewLimit[digest.Digest](1)}
}

func (t blobLocks) take(ctx context.Context, host string, d digest.Digest) (release func(), err error) {
	releaseHost, err := t.fromHost.Acquire(ctx, hostBlob{host, d})
	if err != nil {
		return nil, err
	}
	brief, cancel := context.WithTimeout(ctx, otherHostTimeout)
	defer cancel()
	releaseAny, late := t.fromAny.Acquire(brief, d)
	return func() {
		if late == nil {
			releaseAny()
		}
		releaseHost()
	}, nil
}

const (
	chartDownloadsPerHost = 8
	chartDownloadsInAll   = 32
)

// chartDownloads bounds the archives that are in memory as they arrive. One host has only a share.
type chartDownloads struct {
	fromHost *parallel.Limit[string]
	all      *semaphore.Weighted
}

func newChartDownloads() chartDownloads {
	return chartDownloads{fromHost: parallel.NewLimit[string](chartDownloadsPerHost), all: semaphore.NewWeighted(chartDownloadsInAll)}
}

func (c chartDownloads) take(ctx context.Context, host string) (release func(), err error) {
	releaseHost, err := c.fromHost.Acquire(ctx, host)
	if err != nil {
		return nil, err
	}
	if err := c.all.Acquire(ctx, 1); err != nil {
		releaseHost()
		return nil, err
	}
	return func() {
		c.all.Release(1)
		releaseHost()
	}, nil
}
