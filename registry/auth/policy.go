package auth

import (
	"path"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/cache"
	"github.com/atoll/atoll/registry/internal/helmindex"
)

// Bounds on what a policy remembers. A list of a store with more repositories than that matches some anew each time.
const (
	cachedUsers   = 4096
	cachedNames   = 1 << 17
	cachedFolders = 4096
	maxCachedName = 255
)

// policy remembers which rule decides for a name, since to match a hundred patterns takes longer than a read does.
type policy struct {
	cfg       *config.Config
	anonymous *Rights
	users     *cache.Cache[string, *Rights]
	names     *cache.Cache[string, int]
	folders   *cache.Cache[string, []int]
}

func newPolicy(cfg *config.Config) *policy {
	p := &policy{
		cfg:     cfg,
		users:   cache.New[string](cachedUsers, cache.One[*Rights]),
		names:   cache.New[string](cachedNames, cache.One[int]),
		folders: cache.New[string](cachedFolders, cache.One[[]int]),
	}
	p.anonymous = newRights(p, "")
	return p
}

var lastPolicy atomic.Pointer[policy]

// sharedPolicy is for callers that have only a config, and ask often: a sync does for each image
// that a Carvel bundle lists. One is kept, since the config seldom changes.
func sharedPolicy(cfg *config.Config) *policy {
	p := lastPolicy.Load()
	if p == nil || p.cfg != cfg {
		p = newPolicy(cfg)
		lastPolicy.Store(p)
	}
	return p
}

func (p *policy) rightsOf(user string) *Rights {
	if user == "" {
		return p.anonymous
	}
	return remember(p.users, user, func(user string) *Rights { return newRights(p, user) })
}

// ruleFor returns the index of the rule that decides for repo, which is past the last if none does.
func (p *policy) ruleFor(repo string) int {
	if !p.cfg.HasRules() {
		return 0
	}
	return remember(p.names, repo, func(repo string) int {
		first := p.cfg.RuleFor(repo)
		if _, mirrored := p.cfg.Names().Upstream(repo); mirrored {
			for _, other := range reachedAsFile(repo) {
				first = min(first, p.cfg.RuleFor(other))
			}
		}
		return first
	})
}

var onlyRule = []int{0}

// rulesUnder returns every answer that ruleFor may give under folder.
func (p *policy) rulesUnder(folder string) []int {
	if !p.cfg.HasRules() {
		return onlyRule
	}
	return remember(p.folders, folder, p.cfg.RulesUnder)
}

func remember[V any](c *cache.Cache[string, V], key string, compute func(string) V) V {
	value, ok := c.Peek(key)
	if ok {
		return value
	}
	key = strings.Clone(key) // it may be a part of a long request
	value = compute(key)
	if len(key) <= maxCachedName {
		c.Put(key, value)
	}
	return value
}

var registryPath = regexp.MustCompile(`^([^/]+)/v2/(.+)/(?:manifests|blobs|referrers|tags)/[^/]+$`)

// reachedAsFile returns the charts and images whose content a plain file in repo may be, by its path at the upstream.
func reachedAsFile(repo string) (repos []string) {
	if match := registryPath.FindStringSubmatch(repo); match != nil {
		repos = append(repos, match[1]+"/"+match[2])
	}
	folder, file := path.Split(repo)
	if stem, ok := strings.CutSuffix(strings.TrimSuffix(file, ".prov"), ".tgz"); ok {
		if readings := helmindex.Readings(stem); len(readings) > 0 {
			repos = append(repos, folder+readings[0].Base)
		}
	}
	return repos
}
