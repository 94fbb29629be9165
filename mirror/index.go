package mirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/mirror/internal/repoindex"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// validators let an upstream say that its index has not changed.
type validators struct {
	ETag         string `json:"etag"`
	LastModified string `json:"lastModified"`
}

var errCacheDamaged = errors.New("the cached index is damaged")

// UseIndex gives the [Session] an index that was fetched before.
func (s *Session) UseIndex(repo naming.ChartRepo, index *repoindex.Index) {
	_, _ = s.indexes.Do(repo, func() (*repoindex.Index, error) { return index, nil })
}

// Index returns a classic repository's index, fetched once in a session.
func (s *Session) Index(ctx context.Context, repo naming.ChartRepo, namedBy string) (*repoindex.Index, error) {
	return s.indexes.Do(repo, func() (*repoindex.Index, error) {
		index, err := s.fetchIndex(ctx, repo, namedBy)
		if errors.Is(err, errCacheDamaged) {
			index, err = s.fetchIndex(ctx, repo, namedBy)
		}
		if errors.Is(err, upstream.ErrNotFound) {
			err = problem.Of(err).Fix("check that the URL is the one that helm repo add takes, or write oci:// for a registry")
		}
		if err != nil {
			return nil, fmt.Errorf("index of %s: %w", repo, withoutSubject(err))
		}
		return index, nil
	})
}

// nameInIndex returns the index's spelling of a chart that is known only by its name at Atoll.
func (s *Session) nameInIndex(ctx context.Context, chart naming.Chart) string {
	index, err := s.Index(ctx, chart.Repo, "")
	if err != nil {
		return chart.Name // the fetch meets that error too
	}
	names := index.Names()
	i := slices.IndexFunc(names, func(name string) bool { return naming.Segment(name) == chart.Name })
	if i < 0 || slices.Contains(names, chart.Name) {
		return chart.Name
	}
	return names[i]
}

func (s *Session) fetchIndex(ctx context.Context, repo naming.ChartRepo, namedBy string) (*repoindex.Index, error) {
	// What a login may read is not for a client of an anonymous fetch to see.
	// Nor do one server's validators say anything of the server that takes its place.
	key := fmt.Sprint(repo.URL(), s.access, s.cfg.Upstreams[repo.Host()].URL)
	cache := cacheIn[validators](s.store, indexesFolder)
	known, cached := cache.Open(key)
	if cached != nil {
		defer cached.Close()
	}
	response, err := s.pool.Get(ctx, upstream.Request{
		URL:          repo.IndexURL(),
		Repo:         repo.URL(),
		Via:          s.via(namedBy),
		ETag:         known.ETag,
		LastModified: known.LastModified,
	})
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()

	if response.NotModified && cached != nil {
		index, err := repoindex.Parse(cached)
		if err != nil {
			cache.Remove(key)
			return nil, errCacheDamaged
		}
		return index, nil
	}
	fresh := validators{response.ETag, response.LastModified}
	if s.mode != Fetch || fresh == (validators{}) {
		return repoindex.Parse(response.Body)
	}
	return s.cacheWhileReading(response.Body, func() *filecache.Writer { return cache.Create(key, fresh) })
}

// cacheWhileReading parses an index, and keeps it if all of it has room on the disk.
func (s *Session) cacheWhileReading(body io.Reader, create func() *filecache.Writer) (*repoindex.Index, error) {
	room := &claimedWriter{}
	if claim := s.spool.claim; claim != nil {
		room.claim, room.err = claim(0)
		defer room.claim.Release()
	}
	if room.err != nil {
		return repoindex.Parse(body)
	}
	room.entry = create()
	index, err := repoindex.Parse(io.TeeReader(body, room))
	room.entry.Close(err == nil && room.err == nil)
	return index, err
}

// claimedWriter writes to a cache's entry until any claim runs out. Its writes never fail.
type claimedWriter struct {
	entry *filecache.Writer
	claim *store.Claim
	err   error
}

func (r *claimedWriter) Write(p []byte) (int, error) {
	if r.claim != nil && r.err == nil {
		r.err = r.claim.Use(int64(len(p)))
	}
	if r.err == nil {
		_, r.err = r.entry.Write(p)
	}
	return len(p), nil
}
