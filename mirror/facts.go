package mirror

import (
	"context"
	"fmt"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/chart"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/graph"
)

// factsVersion must change whenever chartfile.Read finds other facts in an archive.
const factsVersion = 4

const rememberedFacts = 1024

// facts is what Atoll needs of an archive. It is cached by the archive's digest, so that a
// sync opens only the archives that are new.
type facts struct {
	Name          string           `json:"name"`
	Version       string           `json:"version"`
	Needs         []chartfile.Need `json:"needs,omitempty"`
	RemoteSchemas []string         `json:"remoteSchemas,omitempty"`
}

func (a *Archives) factsCache(archive digest.Digest) (cache filecache.Dir[facts], key string) {
	return cacheIn[facts](a.store, factsFolder), fmt.Sprint(factsVersion, " ", archive)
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
	err = a.withArchive(ctx, from, archive, func(content []byte) (err error) {
		_, f, err = a.read(content)
		return err
	})
	return f, err
}
