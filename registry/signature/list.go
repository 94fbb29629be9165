package signature

import (
	"cmp"
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// Entry is a stored chart or image under a rule, with its signers or else why it is withheld.
type Entry struct {
	// Name is REPOSITORY:TAG, REPOSITORY@DIGEST or a plain file's URL.
	Name     string         `json:"name"`
	Digest   digest.Digest  `json:"digest"`
	Signers  []graph.Signer `json:"signers"`
	Withheld *problem.Error `json:"withheld,omitempty"`
}

// List returns all that is stored under a rule, less its parts and its signatures.
func (g *Gate) List(ctx context.Context) ([]Entry, error) {
	entries := []Entry{}
	if len(g.cfg.Signatures) == 0 {
		return entries, nil
	}
	repos, err := g.store.Catalog.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	for _, repo := range repos {
		if !g.Applies(repo) {
			continue
		}
		state, err := g.stateOf(ctx, repo)
		if err != nil {
			return nil, err
		}
		more, err := g.lists.Get(state, func() ([]Entry, error) { return g.list(ctx, repo) })
		if err != nil {
			return nil, err
		}
		entries = append(entries, more...)
	}
	return entries, nil
}

func (g *Gate) list(ctx context.Context, repo string) (entries []Entry, err error) {
	tops, err := graph.Tops(ctx, g.store, repo)
	if err != nil {
		return nil, err
	}
	for _, top := range tops {
		entry, err := g.entryOf(ctx, repo, cmp.Or(top.Tag, top.Digest.String()))
		switch {
		case store.Lost(err): // damage is told elsewhere
		case err != nil:
			return nil, err
		case len(entry.Signers) > 0 || entry.Withheld != nil:
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

func (g *Gate) entryOf(ctx context.Context, repo, reference string) (Entry, error) {
	d, err := g.store.Catalog.Resolve(ctx, repo, reference)
	if err != nil {
		return Entry{}, err
	}
	m, err := g.store.Manifests.Get(ctx, repo, d)
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Name: repo + ":" + reference, Digest: d, Signers: []graph.Signer{}}
	if file := m.FileIn(repo); file != nil {
		entry.Name = file.Name.String()
	} else if reference == d.String() {
		entry.Name = store.Ref{Repo: repo, Digest: d}.String()
	}
	signers, err := g.CheckName(ctx, repo, reference, m)
	if !errors.Is(err, graph.ErrUnverified) {
		entry.Signers = append(entry.Signers, signers...)
		return entry, err
	}
	entry.Withheld = problem.Of(err)
	if earlier, _ := g.Served(ctx, repo, reference, m); earlier != nil {
		entry.Withheld = problem.New("", "the tag serves its earlier %s, since %w", earlier.Digest, err)
	}
	return entry, nil
}
