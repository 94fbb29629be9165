package mirror

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
)

// lookupsVersion must change whenever an image gets other lookups, or savedLookups another meaning.
const lookupsVersion = 1

// sessionLookups is what a session remembers of lookups for attachments.
type sessionLookups struct {
	askAll bool
	loaded parallel.Once[string, *hostLookups]

	mu      sync.Mutex
	hosts   []*hostLookups
	skipped []skippedImage
}

// skippedImage is an image or a chart that did not get the lookups in some schemes.
type skippedImage struct {
	key     imageKey
	top     digest.Digest
	host    *hostLookups
	schemes []attachmentScheme
}

// RememberLookups has a session that fetches keep what it learns of signatures, attestations and
// SBOMs. Unless askAll is set, it then asks less often for what a host has never had. Call it
// first, and [Session.SkippedLookups] last.
func (s *Session) RememberLookups(askAll bool) {
	if s.mode == Fetch {
		s.lookups = &sessionLookups{askAll: askAll}
	}
}

// lookupsAt returns those of one piece of work at a remote of host, or nil.
func (s *Session) lookupsAt(host string, remote *Remote) *imageLookups {
	all := s.lookups
	if all == nil {
		return nil
	}
	h, _ := all.loaded.Do(host, func() (*hostLookups, error) {
		// Other platforms are other subjects, and one server says nothing of the one that takes its place.
		key := fmt.Sprintln(lookupsVersion, host, s.cfg.Upstreams[host].URL, s.cfg.Platforms)
		h := loadHostLookups(cacheIn[savedLookups](s.store, lookupsFolder), key, all.askAll)
		all.mu.Lock()
		defer all.mu.Unlock()
		all.hosts = append(all.hosts, h)
		return h, nil
	})
	return &imageLookups{host: h, repo: remote.Name + " " + remote.sourceName}
}

// noteLookups is called once the image or chart n is stored.
func (s *Session) noteLookups(key imageKey, n *graph.Node) {
	l := lookupsOf(n)
	if l == nil {
		return
	}
	skipped, inconclusive := l.outcome()
	findings := n.Findings()
	switch {
	case inconclusive || len(findings.Warnings)+len(findings.Absent) > 0:
		l.host.noteFailed(l.repo, n.Digest)
	case len(skipped) == 0:
		l.host.noteAsked(l.repo, n.Digest)
	}
	if len(skipped) > 0 {
		s.lookups.mu.Lock()
		defer s.lookups.mu.Unlock()
		s.lookups.skipped = append(s.lookups.skipped, skippedImage{key: key, top: n.Digest, host: l.host, schemes: skipped})
	}
}

func lookupsOf(n *graph.Node) *imageLookups {
	switch source := n.Source.(type) {
	case *Registry:
		return source.lookups
	case *Chart:
		if source.registry != nil {
			return source.registry.lookups
		}
	}
	return nil
}

// noteChartLookups is noteLookups for the charts of a graph that was copied.
func (s *Session) noteChartLookups(g *graph.Graph) {
	for _, n := range g.Nodes() {
		c, isChart := n.Source.(*Chart)
		if isChart && c.registry != nil && n.Digest == c.manifest.Digest && n.Fault() == nil {
			ref := c.Ref.Image()
			ref.Tag = naming.Tag(c.Ref.Version)
			s.noteLookups(imageKey{ref, c.Ref.NamedBy}, n)
		}
	}
}

// SkippedLookups makes the lookups that were skipped, if their host has since turned out to use that
// scheme. It returns what went wrong, none of which makes an image incomplete.
func (s *Session) SkippedLookups(ctx context.Context) (warnings []*problem.Error) {
	var mu sync.Mutex
	hostOf := func(image skippedImage) string { return image.key.ref.Host }
	// These lookups may show yet another scheme.
	for due := s.lookups.takeDue(); len(due) > 0 && ctx.Err() == nil; due = s.lookups.takeDue() {
		parallel.EachBy(parallelImages, due, hostOf, func(image skippedImage) {
			more := s.repeatLookups(ctx, image)
			mu.Lock()
			defer mu.Unlock()
			warnings = append(warnings, more...)
		})
	}
	return warnings
}

// repeatLookups goes by the digest alone, since a later session may have moved the tag.
func (s *Session) repeatLookups(ctx context.Context, image skippedImage) []*problem.Error {
	held := s.store.Holder()
	defer held.Release()
	req := ImageRequest{Ref: image.key.ref, NamedBy: image.key.namedBy}
	root := s.rootOf(req)
	root.Tag = ""
	root.Digest = image.top
	g, err := s.walkImage(ctx, Fetch, req, root, held)
	if err == nil {
		err = graph.Copy(ctx, g, s.Target(s.origin))
	}
	err = cmp.Or(err, root.Failure())
	if err != nil {
		return []*problem.Error{problem.New("", "some of its signatures or attestations may be missing: %w", err).About(root.Subject)}
	}
	s.noteLookups(image.key, root.To)
	return warningsOf(root)
}

func (all *sessionLookups) takeDue() (due []skippedImage) {
	if all == nil {
		return nil
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	taken := map[imageKey]bool{} // a dependency is noted for each of its parents
	all.skipped = slices.DeleteFunc(all.skipped, func(image skippedImage) bool {
		shown := slices.ContainsFunc(image.schemes, image.host.has)
		if shown && !taken[image.key] {
			taken[image.key] = true
			due = append(due, image)
		}
		return shown
	})
	return due
}

func (all *sessionLookups) save() {
	if all == nil {
		return
	}
	all.mu.Lock()
	defer all.mu.Unlock()
	for _, host := range all.hosts {
		host.save()
	}
}
