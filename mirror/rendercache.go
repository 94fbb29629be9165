package mirror

import (
	"os"

	"github.com/atoll/atoll/mirror/internal/discover"
	"github.com/atoll/atoll/mirror/internal/filecache"
)

// Renders that have [Discovery.Installs] are kept in memory, up to a number and a size in all.
const (
	rememberedInstallers = 256
	rememberedInstalls   = 64 << 20
)

// savedRender is what the disk has of a render.
type savedRender struct {
	Discovery
	// HasInstalls stands in for objects that may hold secrets. Such a chart is rendered again.
	HasInstalls bool `json:"hasInstalls,omitempty"`
}

func (a *Archives) savedRenders() filecache.Dir[savedRender] {
	return cacheIn[savedRender](a.store, rendersFolder)
}

func (a *Archives) cachedRender(key string) (Discovery, bool) {
	if a.saves {
		a.tidyRenders.Do(func() { dropOtherRules(string(a.savedRenders())) })
	}
	if found, ok := a.installers.Get(key); ok {
		return found, true
	}
	saved, entry := a.savedRenders().Open(key)
	if entry == nil {
		return Discovery{}, false
	}
	defer entry.Close()
	if saved.HasInstalls {
		return Discovery{}, false
	}
	return saved.Discovery, true
}

func (a *Archives) cacheRender(key string, found Discovery) {
	hasInstalls := len(found.Installs) > 0
	if hasInstalls {
		a.installers.Add(key, found)
		for installsSize(a.installers.Values()) > rememberedInstalls {
			a.installers.RemoveOldest()
		}
	}
	if a.saves {
		a.savedRenders().Create(key, savedRender{found, hasInstalls}).Close(true)
	}
}

func installsSize(renders []Discovery) (size int) {
	for _, found := range renders {
		for _, object := range found.Installs {
			size += len(object.JSON)
		}
	}
	return size
}

// dropOtherRules empties a cache of renders that other rules have filled. No key leads to
// their results, and those of release 0.1.0 may hold a login that it took for an image.
func dropOtherRules(folder string) {
	const key = "rules"
	notes := filecache.Dir[int](folder + "-rules")
	version, note := notes.Open(key)
	if note != nil {
		note.Close()
	}
	if version == discover.RulesVersion {
		return
	}
	if err := os.RemoveAll(folder); err == nil {
		notes.Create(key, discover.RulesVersion).Close(true)
	}
}
