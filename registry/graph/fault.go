package graph

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// lack is a manifest or a blob that is not there.
type lack struct {
	what string
	err  error
}

// lacks returns what the part lacks of its manifest and of blobs.
func (p Part) lacks(blobs []*Blob) (found []lack) {
	if err := cmp.Or(p.Err, p.RecordErr); err != nil {
		what := "manifest " + p.Digest.String()
		if p.ForPlatform() {
			what += " for " + p.PlatformName()
		}
		if p.edge != nil && errors.Is(err, store.ErrNotFound) && slices.Contains(p.edge.From.Record.Absent, p.Digest) {
			err = problem.New(problem.Absent, "not found upstream")
		}
		return []lack{{what, err}}
	}
	for _, blob := range blobs {
		if blob.Err != nil && !blob.foreign() {
			found = append(found, lack{"blob " + blob.Digest.String(), blob.Err})
		}
	}
	return found
}

// absent reports whether the upstream lacks or forbids a child that the image can do without.
func (p Part) absent() bool {
	lacks := p.lacks(p.Wanted())
	return p.edge != nil && p.edge.need == optional && len(lacks) > 0 &&
		!slices.ContainsFunc(lacks, func(l lack) bool { return !Absent(l.err) })
}

// Absent reports whether err means that an upstream has said that a thing is absent or forbidden.
func Absent(err error) bool {
	kind := problem.KindOf(err)
	return kind == problem.Absent || kind == problem.Denied
}

// Fault returns nil if a client could pull n, and else names what is missing. It is the one
// judge of whether an image or a chart is complete, and leaves out what that needs in turn.
func (n *Node) Fault() error {
	if err := cmp.Or(n.Err, n.RecordErr, n.Unverified); err != nil {
		return err
	}
	parts := n.Parts()
	var lacks []lack
	for _, p := range parts {
		if (p.edge == nil || p.edge.need != unneeded) && !p.absent() {
			lacks = append(lacks, p.lacks(p.Wanted())...)
		}
	}
	if len(lacks) == 0 && n.onlyAsStored && !runnable(parts) {
		for _, p := range parts {
			lacks = append(lacks, p.lacks(p.Blobs)...)
		}
	}
	return faultOf(lacks)
}

// Runnable reports whether a client could pull at least one of n's platforms.
func (n *Node) Runnable() bool { return n.Unverified == nil && runnable(n.Parts()) }

// runnable reports whether one platform is complete. An attestation alone is not enough.
func runnable(parts []Part) bool {
	forPlatforms := slices.ContainsFunc(parts, Part.ForPlatform)
	return slices.ContainsFunc(parts, func(p Part) bool {
		return p.Complete() && len(p.Children) == 0 && (p.ForPlatform() || !forPlatforms)
	})
}

// faultOf returns the most serious cause, with all the parts that lack for it.
func faultOf(lacks []lack) error {
	if len(lacks) == 0 {
		return nil
	}
	worst := lacks[max(0, slices.IndexFunc(lacks, func(l lack) bool { return !Absent(l.err) }))]
	var names []string
	for _, l := range lacks {
		if l.err.Error() == worst.err.Error() && !slices.Contains(names, l.what) {
			names = append(names, l.what)
		}
	}
	fault := problem.New("", "%s: %w", problem.List(names), problem.Of(worst.err).About(""))
	if fault.Kind == problem.Absent {
		return fault.Fix("ask its owner to push it again, or leave that platform out of platforms")
	}
	return fault
}

// Findings returns what n's upstream did not give, as its record is to keep it.
func (n *Node) Findings() store.Findings {
	findings := store.Findings{Warnings: slices.Clone(n.Record.Warnings)}
	for _, e := range n.Children {
		if e.To != nil && (Part{Node: e.To, edge: e}).absent() {
			findings.Absent = append(findings.Absent, e.Digest)
		}
	}
	if err := n.referrersFault(); err != nil {
		findings.Warnings = append(findings.Warnings, problem.Of(err))
	}
	return findings
}

// referrersFault returns why a referrer of n or of its parts could not be had from an upstream.
// A failure that may pass comes first.
func (n *Node) referrersFault() error {
	if len(n.Children)+len(n.ownEdges()) == 0 {
		return nil
	}
	var first error
	for _, part := range n.reach(map[*Node]bool{}, (*Node).ownOut, func(e *Edge) bool { return e.Kind == Child || e.Kind == Referrer }) {
		for _, e := range part.ownEdges() {
			if e.Kind != Referrer {
				continue
			}
			if err := e.Fault(); err != nil && !store.Lost(err) && (first == nil || problem.KindOf(err) == problem.Temporary) {
				first = err
			}
		}
	}
	if first == nil {
		return nil
	}
	return fmt.Errorf("some of its signatures or attestations may be missing: %w", first)
}
