package selection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// FileRoot returns the root of a plain file.
func FileRoot(name naming.File, by string) *graph.Root {
	return &graph.Root{Edge: graph.Edge{Repo: name.Stored(), Tag: name.Tag()}, By: by, Subject: report.FileSubject(name.String())}
}

// storedFile returns the file that a walk of the planner finds, whatever a sync does meanwhile.
func (p *Planner) storedFile(ctx context.Context, name naming.File) (*graph.Node, error) {
	root := FileRoot(name, "")
	if _, err := graph.Walk(ctx, p.source, []*graph.Root{root}, graph.Only()); err != nil {
		return nil, err
	}
	if root.To == nil || root.To.Err != nil {
		return nil, root.Fault()
	}
	if root.To.File == nil || root.To.File.Name.Key() != name.Key() {
		return nil, errors.New("something else is stored in its place")
	}
	return root.To, nil
}

// fileRoot returns a root that leads to what is served even if that is not what is wanted, so that it is kept.
func (p *Planner) fileRoot(ctx context.Context, sel *Selection, file config.File) *graph.Root {
	root := FileRoot(file.Name, file.Position.String())
	pin, unlocked := sel.Lock.FileDigest(file)
	stored, err := p.storedFile(ctx, file.Name)
	var withheld error
	if why := sel.Withheld[root.Repo][root.Tag]; why != nil && (stored == nil || stored.File.Digest != pin) {
		withheld = fmt.Errorf("the last sync could not store it: %w", why)
	}
	switch {
	case store.Lost(err):
		root.Err = cmp.Or(unlocked, withheld)
	case err != nil || unlocked != nil || withheld != nil:
		root.Unknown = cmp.Or(err, unlocked, withheld)
	case pin != "" && pin != stored.File.Digest:
		root.Unknown = problem.New(problem.Mismatch, "it is pinned to %s, but is stored as %s", pin, stored.File.Digest).
			Fix("sync or import it again")
	case p.Config().Transparent.On() && file.Name.QueryHash() != "" && file.Name.QueryHash() != stored.Record.File.QueryHash():
		root.Unknown = problem.New(problem.NotStored, "what is stored was fetched with another query, so a client that asks with this one gets nothing").
			Fix("sync or import it again")
	case pin == "" && !p.Config().Offline && ofOtherQuery(stored.Record.File, file.Name):
		root.Unknown = problem.New(problem.NotStored, "what is stored was fetched with another query, and may be other content").
			Fix("run atoll sync")
	}
	return root
}

// ofOtherQuery is false for a file that was imported, and so has no source here.
func ofOtherQuery(record *store.FileRecord, name naming.File) bool {
	return record != nil && record.Source != "" && record.Query != name.QueryHash()
}

// fileRoots also returns one for each file that only the lock pins.
func (p *Planner) fileRoots(ctx context.Context, sel *Selection) (roots []*graph.Root) {
	for _, file := range slices.Concat(sel.Files, sel.RestOfLockedFiles()) {
		roots = append(roots, p.fileRoot(ctx, sel, file.File))
	}
	return roots
}

func (l storedLookup) File(ctx context.Context, file source.File) ([]byte, error) {
	stored, err := l.planner.storedFile(ctx, file.Name)
	var content []byte
	if err == nil {
		content, err = ContentOf(ctx, l.planner.Archives, &mirror.File{File: *stored.File}, file)
	}
	switch {
	case !store.Lost(err):
		return content, err
	case !file.Read:
		return nil, nil // its root fails
	case errors.Is(err, store.ErrNotFound):
		return nil, problem.New("", "it %w", mirror.ErrNotFetched)
	default:
		return nil, err
	}
}
