package store

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/internal/cache"
)

// keptHistory is how many of a tag's earlier targets its history lists.
const keptHistory = 16

// Tags reads where tags point, and where they did.
type Tags struct {
	files   *files
	targets *cache.Cache[tagKey, digest.Digest]
}

type tagKey struct{ repo, tag string }

func newTags(f *files) *Tags {
	return &Tags{files: f, targets: cache.New[tagKey](cachedNames, cache.One[digest.Digest])}
}

// Resolve returns the digest that a tag points at.
func (t *Tags) Resolve(ctx context.Context, repo, tag string) (digest.Digest, error) {
	return t.targets.Get(tagKey{repo, tag}, func() (digest.Digest, error) { return t.read(ctx, repo, tag) })
}

// read is Resolve past the cache.
func (t *Tags) read(ctx context.Context, repo, tag string) (digest.Digest, error) {
	if !naming.ValidTag(tag) {
		return "", ErrNotFound
	}
	d, err := t.files.readLink(ctx, currentPath(repo, tag))
	if err == nil && d == "" {
		return "", damaged("the tag %s:%s cannot be read", repo, tag)
	}
	return d, err
}

// History is how a tag came to point where it does. It orders two bundles with no clock.
type History struct {
	Moves int `json:"moves,omitempty"`
	// Earlier holds the last few targets that it has left, oldest first.
	Earlier []digest.Digest `json:"earlier,omitempty"`
}

// left returns the history once the tag has moved on from d.
func (h History) left(d digest.Digest) History {
	earlier := h.Earlier[max(len(h.Earlier)-keptHistory+1, 0):]
	return History{Moves: h.Moves + 1, Earlier: append(slices.Clone(earlier), d)}
}

// savedHistory is the file beside a tag that has moved.
type savedHistory struct {
	Digest digest.Digest `json:"digest"`
	History
}

// History returns a tag's history as of when it pointed at d, which it may since have left.
func (t *Tags) History(ctx context.Context, repo, tag string, d digest.Digest) (History, error) {
	var saved savedHistory
	err := t.files.readJSON(ctx, historyPath(repo, tag), &saved)
	switch {
	case Lost(err): // it never moved, or another program moved it
		targets, err := t.EverTargets(ctx, repo, tag)
		var h History
		for _, target := range targets {
			if target != d {
				h = h.left(target)
			}
		}
		return h, err
	case err != nil || saved.Digest == d:
		return saved.History, err
	}
	current, _ := t.Resolve(ctx, repo, tag)
	if current == d { // a kill came between the move and this file
		return saved.left(saved.Digest), nil
	}
	for i, earlier := range slices.Backward(saved.Earlier) {
		if earlier == d {
			return History{Moves: saved.Moves - len(saved.Earlier) + i, Earlier: saved.Earlier[:i]}, nil
		}
	}
	return History{}, nil
}

// EverTargets returns all that a tag has pointed at in this store.
func (t *Tags) EverTargets(ctx context.Context, repo, tag string) ([]digest.Digest, error) {
	return t.files.linked(ctx, tagIndexPath(repo, tag))
}
