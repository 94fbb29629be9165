package doctor

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v3"
)

type indexEntry struct {
	Version, Digest string
	URLs            []string
}

// index reads the Helm index in dir, and one chart by the URL that it gives.
func (e *exam) index(ctx context.Context, dir string) Finding {
	file := path.Join("/", dir, "index.yaml")
	a, err := e.get(ctx, e.target.url(file))
	if errors.Is(err, errTooLarge) {
		return checkIndex.warns("%s was not read to its end, since %v", file, err).fix("use a repository with fewer charts if clients are slow; Flux refuses an index past 50 MiB")
	} else if err != nil {
		return e.readFailure(checkIndex, file, err)
	}
	var index struct {
		APIVersion string `yaml:"apiVersion"`
		Entries    map[string][]indexEntry
	}
	if yaml.Unmarshal(a.body, &index) != nil || index.APIVersion == "" {
		return checkIndex.fails("%s is no Helm index", file).fix("give the URL that helm repo add takes, and check that no sign-in page stands in front of it")
	}
	listed := file + " lists " + english.Plural(len(index.Entries), "chart", "")
	for _, name := range slices.Sorted(maps.Keys(index.Entries)) {
		if versions := index.Entries[name]; len(versions) > 0 && len(versions[0].URLs) > 0 && !strings.HasPrefix(versions[0].URLs[0], "oci://") {
			return e.archive(ctx, file, listed, name+" "+versions[0].Version, versions[0])
		}
	}
	return checkIndex.passes("%s", listed)
}

func (e *exam) archive(ctx context.Context, index, listed, chart string, entry indexEntry) Finding {
	const reindex = "have the index made again"
	u, err := e.target.url(index).Parse(entry.URLs[0])
	if err != nil {
		return checkIndex.fails("%s, but gives no valid URL for %s", listed, chart).fix(reindex)
	}
	a, err := e.get(ctx, u)
	switch {
	case errors.Is(err, errTooLarge):
		return checkIndex.passes("%s", listed)
	case err != nil:
		return e.readFailure(checkIndex, "the archive of "+chart, err)
	case !matches(a.body, digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(entry.Digest, "sha256:"))):
		return checkIndex.fails("the archive of %s does not match the digest in %s", chart, index).fix(reindex + ", and stop any proxy in between from caching it")
	default:
		return checkIndex.passes("%s, and %s downloads%s", listed, chart, e.servedBy(a))
	}
}
