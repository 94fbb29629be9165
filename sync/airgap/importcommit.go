package airgap

import (
	"context"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/store"
)

// parallelItems bounds the items whose manifests are read at once.
const parallelItems = 8

// commit serves the items of a file in the order of need, and returns the names that it has dealt with.
func (j *importJob) commit(ctx context.Context, source *fileSource) (served map[string]bool, err error) {
	roots := parallel.Map(parallelItems, source.items, func(it *importItem) *graph.Root { return j.rootOf(ctx, source, it) })
	source.index()
	filter := graph.Filter{
		Only:       []graph.Kind{graph.Child, graph.Dependency, graph.NestedChart, graph.Image, graph.CarvelImage},
		Repository: j.archives.Config().Names().Repository,
		Hold:       j.sink.Hold,
	}
	g, err := graph.Walk(ctx, source, roots, filter)
	if err != nil {
		return nil, err
	}
	if err := g.Check(ctx, source.checkBlob); err != nil {
		return nil, err
	}
	if err := j.archives.Signatures().CheckGraph(ctx, g); err != nil {
		return nil, err
	}
	if err := graph.Copy(ctx, g, importTarget{j.archives.Target(store.Imported), source}); err != nil {
		return nil, err
	}
	served = map[string]bool{}
	for i, it := range source.items {
		j.noteContents(ctx, source, it, roots[i])
		if err := roots[i].Fault(); err != nil {
			j.reportFailure(source, it, roots[i].To, err)
			continue
		}
		j.reportServed(ctx, source, it, roots[i].To)
		for _, name := range it.names() {
			served[name] = true
		}
		for _, part := range roots[i].To.Parts() { // as a delta called them that lacked their index
			if part.Copyable() {
				served[nameOf(it.Repo, "", part.Digest)] = true
			}
		}
		if it.isFile() {
			served[it.Repo] = true // as a delta called it that lacked its manifest
		}
	}
	if source.record == nil {
		return served, nil
	}
	if err := j.store.Imports.NoteBundle(ctx, servedRoots(source.items)); err != nil {
		return nil, err
	}
	return served, j.keepSources(ctx, source.record)
}

func servedRoots(items []*importItem) (roots []store.Ref) {
	for _, it := range items {
		if it.Root && it.outcome.Digest != "" {
			roots = append(roots, store.Ref{Repo: it.Repo, Digest: it.outcome.Digest})
		}
	}
	return roots
}

// rootOf returns the root of an item. A chart must pass the same checks as a pushed one.
func (j *importJob) rootOf(ctx context.Context, source *fileSource, it *importItem) *graph.Root {
	from := fileRepository{source, it.Repo}
	j.sink.Hold(it.Digest)
	if m, err := from.Manifest(ctx, it.Digest); err == nil && it.isFile() {
		it.invalid = j.checkFile(it)
	} else if err == nil && m.IsChart() {
		j.sink.Hold(m.Digests()...)
		it.version, it.invalid = j.archives.Validate(ctx, from, m)
	}
	if source.record == nil {
		it.addHelmTag()
	}
	if it.version != "" {
		it.version = store.Record{Chart: it.Chart}.VersionUnder(it.tags(), it.version)
	}
	found := &graph.Found{Repository: from, Digest: it.Digest, Version: it.version}
	for _, tag := range it.Tags {
		named := store.Tag{Name: tag.Name, Rule: store.IfLater}
		if source.uploads {
			named.Rule = store.IfFree
		} else if j.opts.Force {
			named.Rule = store.Always
		}
		if source.record != nil && source.record.Format > 1 {
			named.History = &tag.History
		}
		found.Tags = append(found.Tags, named)
	}
	root := &graph.Root{
		Edge:       graph.Edge{Repo: it.Repo, Digest: it.Digest, Err: it.invalid},
		Found:      found,
		Recorded:   true,
		Unselected: source.record == nil,
	}
	if it.isFile() && it.Needs != nil {
		root.Needs = *it.Needs
		root.Recorded = false
	}
	return root
}

// importTarget is the store, which also notes what was imported.
type importTarget struct {
	*mirror.Target
	source *fileSource
}

func (t importTarget) Commit(ctx context.Context, n *graph.Node) error {
	p, err := t.Publication(ctx, n)
	if err != nil {
		return err
	}
	if len(p.Tags) == 0 {
		p.Version = "" // it is served by digest beside the one that has the version
	}
	if t.source.listed[n.Ref] != nil && t.source.record.Format > 1 {
		p.Findings = &n.Record.Findings
	}
	it := t.source.byRef[n.Ref]
	if it == nil {
		_, err := t.Publish(ctx, p)
		return err
	}
	attached := t.source.listed[store.Ref{Repo: n.Repo, Digest: n.Subject}] != nil
	p.Part = (p.Part || attached) && !it.Root
	if t.source.uploads {
		p.Origin = store.Pushed
	} else {
		p.Import = &store.Import{Root: it.Root}
	}
	p.FileNeeds = it.Needs
	if it.Query != "" {
		p.File = &store.FileRecord{Query: it.Query}
	}
	it.outcome, err = t.Publish(ctx, p)
	return err
}
