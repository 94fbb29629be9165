package mirror

import (
	"path/filepath"

	"github.com/atoll/atoll/mirror/internal/filecache"
	"github.com/atoll/atoll/registry/store"
)

// These are the folders in the data folder's cache. Nothing in them is served or exported, and gc
// removes what has not been used for 30 days.
const (
	factsFolder       = "charts"    // what Atoll needs of each chart archive, by its digest
	rendersFolder     = "images"    // the images that a render has found, and no values
	indexesFolder     = "indexes"   // classic repositories' indexes, with their validators
	manifestsFolder   = "manifests" // manifests that were pulled and are not served yet
	lookupsFolder     = "lookups"   // the ways in which each host has attached signatures
	sourceFilesFolder = "files"     // files that a source names by URL
	gitFolder         = "git"       // the commit that each Git ref of a source chose last
)

// cacheIn returns one folder of a store's cache, whose entries have headers of type H.
func cacheIn[H any](s *store.Store, folder string) filecache.Dir[H] {
	return filecache.Dir[H](filepath.Join(s.Disk.CacheDir(), folder))
}
