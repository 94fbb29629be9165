package workload

import (
	"context"
	"log/slog"
	"sync"

	"github.com/atoll/atoll/config"
)

// keySet is an issuer's keys as they were at one time. It is never changed, so its address tells it from a later one.
type keySet struct{ keys []config.IssuerKey }

// keySource is where an issuer's keys come from.
type keySource interface {
	// current returns the keys that hold now, or nil if there are none.
	current(ctx context.Context) *keySet
	// refresh is current for a token that none of those has signed. It reports whether the issuer could be heard.
	refresh(ctx context.Context) (keys *keySet, ok bool)
}

// fileKeys change only with the config.
type fileKeys struct{ set keySet }

func (f *fileKeys) current(context.Context) *keySet { return &f.set }

func (f *fileKeys) refresh(context.Context) (*keySet, bool) { return &f.set, true }

// KeyCache carries fetched keys from one config to the next. Its zero value is empty.
type KeyCache struct {
	mu      sync.Mutex
	fetched map[location]*fetchedKeys
}

// sourcesFor returns a source for each issuer. Those that fetch from the same place share one.
func (c *KeyCache) sourcesFor(issuers []config.Issuer, log *slog.Logger) (sources []keySource) {
	c.mu.Lock()
	defer c.mu.Unlock()
	kept := map[location]*fetchedKeys{}
	for _, issuer := range issuers {
		if issuer.KeysFile != "" {
			sources = append(sources, &fileKeys{keySet{issuer.Keys}})
			continue
		}
		at := location{issuer: issuer.URL, keysURL: issuer.KeysURL, ca: issuer.CA, tokenFile: issuer.TokenFile}
		if kept[at] == nil {
			kept[at] = c.fetched[at]
		}
		if kept[at] == nil {
			kept[at] = newFetchedKeys(at.fetch, log.With("issuer", issuer.URL))
		}
		sources = append(sources, kept[at])
	}
	c.fetched = kept
	return sources
}
