package store

import (
	"context"
	"crypto/rand"
	"os"
	"path"
	"slices"
	"testing"

	"github.com/atoll/atoll/config"
)

// The tests that begin with open are the store's contract. They run on disk, and once more
// on S3, where this variable holds a config file that names the bucket.
const contractConfig = "ATOLL_TEST_STORAGE"

// newPlace returns an empty folder of the contract's bucket.
func newPlace(t *testing.T) config.S3 {
	t.Helper()
	cfg, err := config.Load(os.Getenv(contractConfig))
	must(t, err)
	cfg.Storage.S3.RootDirectory = "/" + rand.Text()
	return cfg.Storage.S3
}

func open(t *testing.T) *Store {
	t.Helper()
	if os.Getenv(contractConfig) == "" {
		return openWith(t, openFolder)
	}
	return openWith(t, func(ctx context.Context, dir string) (*Store, error) {
		return openBucket(ctx, dir, newPlace(t), (*Store).lead)
	})
}

func openWith(t *testing.T, opener func(context.Context, string) (*Store, error)) *Store {
	t.Helper()
	s, err := opener(t.Context(), t.TempDir())
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// filesUnder returns the paths under a folder. A bucket's folders are left out, as they are only names.
func filesUnder(t *testing.T, s *Store, folder string) (all []string) {
	t.Helper()
	names, err := s.list(t.Context(), folder)
	must(t, err)
	for _, name := range slices.Sorted(slices.Values(names)) {
		file := path.Join(folder, name)
		info, err := s.driver.Stat(t.Context(), file)
		must(t, ignoreNotFound(s.translate(err)))
		if isFile := err == nil && !info.IsDir(); isFile || !s.InBucket() {
			if all = append(all, file); isFile {
				continue
			}
		}
		all = append(all, filesUnder(t, s, file)...)
	}
	return all
}
