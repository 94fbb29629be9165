package sync

import (
	"context"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/internal/selection"
	"github.com/atoll/atoll/sync/report"
	"github.com/atoll/atoll/sync/source"
)

// SourceReport is the verification of one entry of sources, or of one local chart.
type SourceReport struct {
	Source config.Source
	// Report has all its failures but those in Unresolved.
	Report     *Report
	Unresolved []report.Problem
	Named      []NamedByLine
}

// NamedByLine is a chart, an image or a file that a line of a source asks for.
type NamedByLine struct {
	Line    string   `json:"line"`
	Subject string   `json:"subject"`
	State   Presence `json:"state"`

	// Stored is the repository of a chart that has a Version there, or of an image that has a Digest.
	Stored  string        `json:"stored,omitempty"`
	Version string        `json:"version,omitempty"`
	Digest  digest.Digest `json:"digest,omitempty"`
}

// VerifySources verifies the sources one by one, as [Verify] does one that is named by its path.
// One verification of them all could not tell which of two overlays of a file lacks an image.
func VerifySources(ctx context.Context, m *mirror.Mirror) ([]SourceReport, error) {
	m.Store().Reread()
	planner := selection.NewPlanner(m.Saving())
	all, err := planner.Configured(ctx)
	if err != nil {
		return nil, err
	}
	var reports []SourceReport
	for i, input := range all.Inputs {
		var others []source.Input
		for _, other := range slices.Concat(all.Inputs[:i], all.Inputs[i+1:]) {
			others = append(others, other.Unlisted(""))
		}
		sel := &selection.Selection{
			Inputs:   []source.Input{input},
			Others:   others,
			Lock:     all.Lock.VersionsOnly(),
			Withheld: all.Withheld,
			Synced:   all.Synced,
		}
		g, gaps, err := planner.Prove(ctx, planner.Selected(ctx, sel), m.ImageFilter())
		if err != nil {
			return nil, err
		}
		notes := report.NewCollector(nil)
		selection.ReportProof(notes, m.Config().Names(), g, gaps)
		sel.ReportNotes(notes)
		result := SourceReport{Source: input.Source, Report: notes.Report(), Named: namedByLines(g, gaps)}
		result.separate(sel.Found().Unresolved)
		reports = append(reports, result)
	}
	return reports, nil
}

// separate moves the failures of unresolved lines to a list of their own.
func (r *SourceReport) separate(unresolved []source.Note) {
	places := map[string]bool{}
	for _, note := range unresolved {
		places[note.From.String()] = true
	}
	isUnresolved := func(p report.Problem) bool { return places[p.Subject] }
	for _, p := range r.Report.Failures {
		if isUnresolved(p) {
			r.Unresolved = append(r.Unresolved, p)
		}
	}
	r.Report.Failures = slices.DeleteFunc(r.Report.Failures, isUnresolved)
}

func namedByLines(g *graph.Graph, gaps []graph.Gap) (all []NamedByLine) {
	fails := map[*graph.Root]bool{}
	for _, gap := range gaps {
		fails[gap.Root] = fails[gap.Root] || gap.Severity == graph.Failure
	}
	for _, root := range g.Roots {
		named := NamedByLine{Line: root.By, Subject: root.Subject, State: Present}
		if fails[root] || root.Fault() != nil {
			named.State = Missing
		}
		switch n := root.To; {
		case root.Incidental:
			continue
		case n == nil || n.Err != nil || n.Own() || n.File != nil:
		case root.Image == nil:
			named.Stored = n.Repo
			named.Version = n.Version
		default:
			named.Stored = n.Repo
			named.Digest = n.Digest
		}
		all = append(all, named)
	}
	return all
}
