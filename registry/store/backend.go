package store

import (
	"context"
	"io"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/distribution/distribution/v3/registry/storage/driver"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/internal/bucket"
	"github.com/atoll/atoll/registry/parallel"
)

// parallelIO is how many small files one operation reads or writes at once.
const parallelIO = 16

// backend is where content is kept.
type backend interface {
	driver.StorageDriver
	Prune(ctx context.Context, folder string)
}

// files reads and writes the backend by path, with the store's errors.
type files struct {
	driver backend
	bucket *bucket.Driver // the driver, on S3
	disk   *Disk
}

func (f *files) read(ctx context.Context, file string) ([]byte, error) {
	content, err := f.driver.GetContent(ctx, file)
	return content, f.translate(err)
}

func (f *files) open(ctx context.Context, file string, size int64) (io.ReadSeekCloser, error) {
	if f.bucket != nil {
		object, err := f.bucket.Open(ctx, file, size)
		return object, f.translate(err)
	}
	content, err := f.driver.Reader(ctx, file, 0)
	if err != nil {
		return nil, f.translate(err)
	}
	return content.(io.ReadSeekCloser), nil
}

func (f *files) write(ctx context.Context, file string, content []byte) error {
	return f.translate(f.driver.PutContent(ctx, file, content))
}

func (f *files) stat(ctx context.Context, file string) (driver.FileInfo, error) {
	info, err := f.driver.Stat(ctx, file)
	return info, f.translate(err)
}

// remove deletes a file or a folder, if it is there.
func (f *files) remove(ctx context.Context, target string) error {
	return ignoreNotFound(f.translate(f.driver.Delete(ctx, target)))
}

// list returns the names in a folder, and none if there is no such folder.
func (f *files) list(ctx context.Context, folder string) ([]string, error) {
	paths, err := f.driver.List(ctx, folder)
	for i, p := range paths {
		paths[i] = path.Base(p)
	}
	return paths, ignoreNotFound(f.translate(err))
}

// readLink returns the digest in a link file, or "" if that holds anything else.
func (f *files) readLink(ctx context.Context, file string) (digest.Digest, error) {
	content, err := f.read(ctx, file)
	if d := digest.Digest(content); ValidateDigest(d) == nil {
		return d, nil
	}
	return "", err
}

// linked lists the digests that have a folder in a repository's layers or revisions.
// The link itself may be missing, as it is after the stock registry's delete.
func (f *files) linked(ctx context.Context, folder string) ([]digest.Digest, error) {
	algorithms, err := f.list(ctx, folder)
	var digests []digest.Digest
	for _, algorithm := range algorithms {
		more, err := f.digestsIn(ctx, path.Join(folder, algorithm), digest.Algorithm(algorithm))
		if err != nil {
			return nil, err
		}
		digests = append(digests, more...)
	}
	slices.Sort(digests)
	return digests, err
}

// digestsIn returns the digests that the names in a folder spell.
func (f *files) digestsIn(ctx context.Context, folder string, algorithm digest.Algorithm) ([]digest.Digest, error) {
	names, err := f.list(ctx, folder)
	var digests []digest.Digest
	for _, name := range names {
		if d := digest.NewDigestFromEncoded(algorithm, name); ValidateDigest(d) == nil {
			digests = append(digests, d)
		}
	}
	return digests, err
}

// repositoriesUnder returns the names under root that have content of their own, sorted.
// Its folders begin with an underscore, which no segment of a name does.
func (f *files) repositoriesUnder(ctx context.Context, root string) ([]string, error) {
	var repos []string
	for level := []string{""}; len(level) > 0; {
		folders, err := gather(ctx, level, func(ctx context.Context, repo string) ([]string, error) {
			return f.list(ctx, path.Join(root, repo))
		})
		if err != nil {
			return nil, err
		}
		level = nil
		for repo, names := range folders {
			if repo != "" && slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, "_") }) {
				repos = append(repos, repo)
			}
			for _, name := range names {
				if child := path.Join(repo, name); storable(child) {
					level = append(level, child)
				}
			}
		}
	}
	slices.Sort(repos)
	return repos, nil
}

// storable reports whether distribution takes name, whose first segment may look like a
// host. Those that OCI forbids are not served, but the collector must know their blobs.
func storable(name string) bool {
	return !strings.HasPrefix(path.Base(name), "_") && driver.PathRegexp.MatchString("/"+name)
}

// gather reads a value for each key, and leaves out the keys that are not found.
func gather[K comparable, V any](ctx context.Context, keys []K, read func(context.Context, K) (V, error)) (map[K]V, error) {
	var mu sync.Mutex
	values := make(map[K]V, len(keys))
	return values, parallel.Try(ctx, parallelIO, keys, func(ctx context.Context, key K) error {
		value, err := read(ctx, key)
		if err != nil {
			return ignoreNotFound(err)
		}
		mu.Lock()
		defer mu.Unlock()
		values[key] = value
		return nil
	})
}
