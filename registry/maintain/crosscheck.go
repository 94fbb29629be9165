package maintain

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// crossCheck finds all that is named and not there, or not right.
func (p *plan) crossCheck(ctx context.Context, corrupt map[digest.Digest]bool) ([]Damage, error) {
	began := time.Now()
	found := findings{}
	for d := range corrupt {
		found.add(Damage{kind: faultBlob, what: store.Ref{Digest: d}, file: d, Problem: corruptProblem(d)})
	}
	for _, n := range p.nodes {
		damage := p.checkNode(n, corrupt)
		// A client may have deleted it, and then its parts, during the scan.
		if len(damage) > 0 && !errors.Is(p.store.Manifests.Served(ctx, n.Ref), store.ErrNotFound) {
			for _, d := range damage {
				d.nodes = []*graph.Node{n}
				found.add(d)
			}
		}
	}
	for name, repo := range p.Repos {
		for tag, d := range repo.Tags {
			if ref := (store.Ref{Repo: name, Digest: d}); !p.served[ref] && p.turn.Dangles(ctx, name, tag) {
				found.add(Damage{kind: faultTag, what: ref, tag: tag, Affects: []string{name + ":" + tag},
					Problem: fmt.Sprintf("the tag %s:%s points at no stored manifest", name, tag)})
			}
		}
	}
	return found.named(p.graph.Dependents()), p.store.UnavailableSince(began)
}

func corruptProblem(d digest.Digest) string { return fmt.Sprintf("%s does not match its digest", d) }

func (p *plan) checkNode(n *graph.Node, corrupt map[digest.Digest]bool) (damage []Damage) {
	add := func(kind faultKind, d digest.Digest, problem string) {
		damage = append(damage, Damage{kind: kind, what: store.Ref{Repo: n.Repo, Digest: d}, file: p.Stored(n.Repo, d), Problem: problem})
	}
	if n.RecordErr != nil {
		add(faultRecord, n.Digest, fmt.Sprintf("the record of %s cannot be read", n.Ref))
	}
	switch {
	case corrupt[n.Digest]:
		add(faultManifest, n.Digest, corruptProblem(n.Digest))
	case !slices.Contains(p.unreadable, n):
	case errors.Is(n.Err, store.ErrNotFound):
		add(faultManifest, n.Digest, fmt.Sprintf("%s is missing", n.Digest))
	default:
		add(faultManifest, n.Digest, fmt.Sprintf("%s is no manifest: %v", n.Digest, n.Err))
	}
	for _, blob := range p.blobsOf[n] {
		stored := p.Stored(n.Repo, blob.Digest)
		target, linked := p.Repos[n.Repo].Links[blob.Digest]
		_, exists := p.Blobs[stored]
		switch {
		case !linked && (n.Record.Partial || store.Foreign(blob)):
		case corrupt[stored]:
			add(faultBlob, blob.Digest, corruptProblem(stored))
		case !exists:
			add(faultBlob, blob.Digest, fmt.Sprintf("%s is missing", stored))
		case target == "":
			add(faultBlob, blob.Digest, fmt.Sprintf("%s has lost its link to %s", n.Repo, blob.Digest))
		}
	}
	for e := range n.Out() {
		needed := e.Kind == graph.Variant || e.Kind == graph.Child && !n.Record.Partial && !p.onlyABlob(e)
		if needed && !p.served[e.To.Ref] && (e.To.Err != nil || e.Kind == graph.Child) { // a variant may be newer than the scan
			add(faultManifest, e.Digest, fmt.Sprintf("%s lacks the manifest %s", n.Repo, e.Digest))
		}
	}
	return damage
}

// findings holds each problem once, with all the nodes that it affects.
type findings map[string]Damage

func (f findings) add(d Damage) {
	d.nodes = append(f[d.Problem].nodes, d.nodes...)
	f[d.Problem] = d
}

// named returns the damage, sorted, with the names of all that has or needs what is damaged.
func (f findings) named(dependents map[*graph.Node][]*graph.Edge) []Damage {
	damage := []Damage{}
	for _, d := range f {
		seen := map[*graph.Node]bool{}
		for queue := slices.Clone(d.nodes); len(queue) > 0; queue = queue[1:] {
			n := queue[0]
			if seen[n] {
				continue
			}
			seen[n] = true
			for _, e := range dependents[n] {
				queue = append(queue, e.From)
			}
			if len(n.Tags) > 0 || len(dependents[n]) == 0 {
				d.Affects = append(d.Affects, n.Names()...)
			}
		}
		d.Affects = append([]string{}, slices.Sorted(slices.Values(d.Affects))...)
		damage = append(damage, d)
	}
	slices.SortFunc(damage, func(a, b Damage) int { return cmp.Compare(a.Problem, b.Problem) })
	return damage
}

// checkSound returns an error if damage hides what refers to what.
func (p *plan) checkSound(ctx context.Context, undone string) error {
	refuse := func(format string, args ...any) error {
		return problem.New(problem.Damaged, "nothing was %s, because %s", undone, fmt.Sprintf(format, args...)).Fix("run atoll check --repair")
	}
	if len(p.unreadable) > 0 {
		n := p.unreadable[0]
		return refuse("the manifest of %s cannot be read and may refer to anything (%s)", n.Names()[0], problem.Of(n.Err).Text)
	}
	began := time.Now()
	for name, repo := range p.Repos {
		for tag, d := range repo.Tags {
			if _, stored := p.Blobs[d]; stored && !p.served[store.Ref{Repo: name, Digest: d}] && p.turn.Dangles(ctx, name, tag) {
				return refuse("%s:%s has lost the link to its manifest", name, tag)
			}
		}
	}
	return p.store.UnavailableSince(began)
}

// checkRecords returns an error if a damaged record hides what a chart needs.
func (p *plan) checkRecords(undone string) error {
	for _, n := range p.nodes {
		if n.RecordErr != nil {
			return problem.New(problem.Damaged, "nothing was %s: the record of %s cannot be read, so what that needs is not known", undone, n.Names()[0]).
				Fix("run atoll check --repair")
		}
	}
	return nil
}
