package graph

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

type gapSearch struct {
	root *Root
	seen map[*Node]bool
	gaps []Gap
}

func (s *gapSearch) add(path []*Edge, fault error) {
	s.gaps = append(s.gaps, Gap{Root: s.root, Path: path, Severity: s.root.severity(path, fault), Err: fault})
}

func (s *gapSearch) warn(subject string, err error) {
	s.gaps = append(s.gaps, Gap{Root: s.root, Severity: Warning, Err: err, Subject: subject})
}

func (s *gapSearch) visit(e *Edge, path []*Edge, subject string) {
	if fault := e.Fault(); fault != nil {
		// A referrer that an upstream would not give is among its subject's findings. One that is
		// stored and has lost a part is damage, unless a client pulled it only in part.
		if e.Kind != Referrer || store.Lost(fault) && (e.To == nil || !e.To.Record.Partial) {
			s.add(path, fault)
		}
		if e.To == nil || e.To.Archive == nil { // a damaged chart still needs its dependencies
			return
		}
	}
	if e.To == nil || s.seen[e.To] {
		return
	}
	s.seen[e.To] = true
	switch e.Kind {
	case Dependency, NestedChart:
		subject = "chart " + e.Dependency.Name + " " + e.To.Version
	case CarvelImage:
		subject = "image " + e.Image.Image
	}
	if !e.Kind.Part() && !e.beside() {
		s.findings(e.To, path, subject)
	}
	for _, part := range e.To.Parts() {
		for _, next := range part.ownEdges() {
			s.visit(next, append(slices.Clip(path), next), subject)
		}
	}
}

// findings adds what is amiss with a complete image or chart.
func (s *gapSearch) findings(n *Node, path []*Edge, subject string) {
	for _, warning := range n.Findings().Warnings {
		s.warn(subject, warning)
	}
	if n.Record.Chart != nil && n.Record.Chart.AwaitsProvenance {
		s.warn(subject, problem.New("", "it is stored without a provenance file for now").Fix("the next sync asks for it again"))
	}
	var foreign digest.Digest
	for _, part := range n.Parts() {
		if part.absent() {
			s.warn(subject, fmt.Errorf("its index lists %s, which the upstream lacks", part.lacks(part.Wanted())[0].what))
		}
		if i := slices.IndexFunc(part.Blobs, (*Blob).foreign); i >= 0 && part.AllLayers() {
			foreign = cmp.Or(foreign, part.Blobs[i].Digest)
		}
	}
	if foreign != "" {
		s.add(path, problem.New(problem.ForeignLayer, "it is incomplete offline, since clients fetch its foreign layer %s from the internet", foreign).
			Fix("leave its platform out of platforms, or load that layer on the nodes"))
	}
}
