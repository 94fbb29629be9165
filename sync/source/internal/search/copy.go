package search

import (
	"maps"
	"slices"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// minShared is how many of a repository's paths a copy must have. Any two repositories may share one, such as deploy.
const minShared = 2

// assumeURL tells a checkout with no remote which repository it is a copy of, where the pointers show that.
func (f *Search) assumeURL(s *site.Scope) {
	top, err := s.Checkout()
	if err != nil || s.CheckoutURL() != "" {
		return
	}
	tried := map[string]bool{"": true}
	for _, p := range f.pointers {
		if tried[p.url] || !p.leadsFrom(top) {
			continue
		}
		tried[p.url] = true
		if f.isCopyOf(p.url, top) {
			s.AssumeCheckout(site.At(p.from.path, 0), p.url)
			return
		}
	}
}

// isCopyOf reports whether top has most of the paths that are read from a repository.
func (f *Search) isCopyOf(url string, top tree.Path) bool {
	paths := map[string]pointer{}
	for _, p := range f.pointers {
		if mirror.SameGitRepository(p.url, url) {
			paths[p.to] = p
		}
	}
	shared := slices.DeleteFunc(slices.Collect(maps.Values(paths)), func(p pointer) bool { return !p.leadsFrom(top) })
	return len(shared) >= minShared && 2*len(shared) > len(paths)
}
