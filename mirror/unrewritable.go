package mirror

import (
	"context"
	"errors"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// A chart is rewritten before it is served. So one that cannot be is stored only if it came
// under rewrite: none, and a later config has left it out of every index.

func notRewritten(target string, cause error) *problem.Error {
	return problem.New("", "it is in no index and is not served, since it cannot be rewritten for %s: %w", target, cause).
		Fix("take it from under original/, give its entry rewrite: none, or remove it")
}

// Unrewritable returns the stored charts that a has failed to rewrite.
func (a *Archives) Unrewritable(ctx context.Context) (problems []*problem.Error) {
	for _, chart := range a.unrewritable.Keys() {
		p, ok := a.unrewritable.Peek(chart)
		if ok && a.store.Manifests.Served(ctx, chart) == nil {
			problems = append(problems, p)
		}
	}
	return problems
}

// checkRewritable returns an error if a stored chart lacks a variant that cannot be made. It writes nothing.
func (a *Archives) checkRewritable(ctx context.Context, n *graph.Node) error {
	if !n.Record.Rewritten() {
		return nil
	}
	style := n.Record.Style(a.cfg, n.Repo, n.Identity())
	for _, target := range a.cfg.TargetsOf(style) {
		if _, ok := n.Record.Chart.Variants[target]; ok {
			continue
		}
		err := a.withStored(ctx, n.Repo, n.Archive.Digest, func(archive []byte) error {
			_, err := a.rewrite(archive, target, n.Record.Chart.Aliases)
			return err
		})
		if errors.Is(err, store.ErrNotChart) {
			return notRewritten(target, err)
		}
	}
	return nil
}
