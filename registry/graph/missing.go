package graph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
)

// Severity is what a gap means for the verdict.
type Severity int

// The severities.
const (
	Excused Severity = iota // the user said to do without it
	Warning
	Failure
)

// Gap is something that a root lacks, or should be warned of.
type Gap struct {
	Root *Root
	// Path leads from the root to the edge that has the gap. It is empty for the root's own.
	Path     []*Edge
	Severity Severity
	Err      error
	// Subject, if set, is what the gap is about in place of the root.
	Subject string
}

// Problem returns the gap in words that begin with its path.
func (g Gap) Problem() *problem.Error {
	if g.Subject != "" {
		return problem.Of(g.Err).About(g.Subject)
	}
	var err error = problem.Of(g.Err).About("") // the path names it
	for _, e := range slices.Backward(g.Path) {
		err = fmt.Errorf("%s: %w", e, err)
	}
	return problem.Of(err).About(g.Root.Subject)
}

// Lacking reports whether the gap is in what a chart needs, and not in the chart itself.
func (g Gap) Lacking() bool {
	return g.Severity != Excused && (errors.Is(g.Err, g.Root.Unknown) || len(g.Path) > 0 && !g.Path[0].Kind.Part())
}

// Fetchable reports whether the gap is [Gap.Lacking], and a fetch could close it. None can get a foreign layer.
func (g Gap) Fetchable() bool { return g.Lacking() && problem.KindOf(g.Err) != problem.ForeignLayer }

// Missing checks the blobs, and returns the gaps of every root.
func (g *Graph) Missing(ctx context.Context, check BlobCheck) ([]Gap, error) {
	if err := g.Check(ctx, check); err != nil {
		return nil, err
	}
	var gaps []Gap
	for _, root := range g.Roots {
		gaps = append(gaps, root.Gaps()...)
	}
	return gaps, nil
}

// Judge decides whether it is a failure that an image which a chart names cannot be had. A chart can
// do without one only if the upstream itself says that it is absent or forbidden, and only
// if no pod of the install needs it. What was never tried, or failed in another way, fails.
func Judge(image store.NeededImage, cause error) Severity {
	switch {
	case image.Excuse != "":
		return Excused
	case !image.Essential() && Absent(cause):
		return Warning
	default:
		return Failure
	}
}

// Fault says why the edge does not lead to something complete. For an image that is not
// stored, that is what its last sync met.
func (e *Edge) Fault() error {
	err := e.Err
	if err == nil && e.To != nil {
		err = e.To.Fault()
	}
	if e.Image != nil && e.Image.Gap != nil && errors.Is(err, store.ErrNotFound) {
		return e.Image.Gap
	}
	return err
}

// Complete reports whether the edge leads to an image that is complete, with all that it lists.
func (e *Edge) Complete() bool {
	s := gapSearch{root: &Root{}, seen: map[*Node]bool{}}
	s.visit(e, nil, "")
	return e.To != nil && !slices.ContainsFunc(s.gaps, func(g Gap) bool { return g.Severity == Failure })
}

// Outcome returns the image of an edge as a record is to keep it.
func (e *Edge) Outcome() store.NeededImage {
	image := *e.Image
	image.Digest = ""
	image.Gap = nil
	if fault := e.Fault(); fault != nil && !e.Excused() {
		image.Gap = problem.Of(fault)
	} else if !e.Excused() {
		image.Digest = e.To.Digest
	}
	return image
}

// severity judges a fault at the end of a path from the root.
func (r *Root) severity(path []*Edge, fault error) Severity {
	if r.Unselected && slices.ContainsFunc(path, func(e *Edge) bool { return !e.Kind.Part() }) {
		return Warning
	}
	if r.Unselected && errors.Is(fault, ErrUnverified) { // it is not served, and nothing counts on it
		return Warning
	}
	if len(path) > 0 && path[0].Kind == Image {
		return Judge(*path[0].Image, fault)
	}
	if r.SourceImage() {
		return Judge(*r.Image, fault)
	}
	return Failure
}

// Gaps returns what the root lacks, as far as the walk, a check or a copy has found.
func (r *Root) Gaps() []Gap {
	s := gapSearch{root: r, seen: map[*Node]bool{}}
	s.visit(&r.Edge, nil, r.Subject)
	if r.Unknown != nil {
		gap := Gap{Root: r, Severity: Failure, Err: r.Unknown}
		if r.Unselected {
			gap.Severity = Warning
		}
		s.gaps = append(s.gaps, gap)
	}
	for _, warning := range slices.Concat(r.Warnings, r.Needs.Warnings) {
		s.warn(cmp.Or(warning.Subject, r.Subject), warning.About(""))
	}
	if r.Needs.NoImages {
		s.gaps = append(s.gaps, Gap{Root: r, Severity: Excused, Err: errors.New("its images are left out by images: none")})
	}
	for _, e := range r.Images {
		if e.Image.Excuse == store.Skipped {
			s.gaps = append(s.gaps, Gap{Root: r, Path: []*Edge{e}, Severity: Excused, Err: errors.New("it is left out by skipImages")})
		} else if !e.Excused() {
			s.visit(e, []*Edge{e}, "image "+e.Image.Image)
		}
	}
	return s.gaps
}

// Failure returns the first of the root's failures, with a count of the others, or nil.
// A foreign layer is none here, since nothing can fetch it.
func (r *Root) Failure() error {
	failures := slices.DeleteFunc(r.Gaps(), func(g Gap) bool {
		return g.Severity != Failure || problem.KindOf(g.Err) == problem.ForeignLayer
	})
	if len(failures) == 0 {
		return nil
	}
	worst := failures[max(0, slices.IndexFunc(failures, func(g Gap) bool { return !Absent(g.Err) }))]
	p := worst.Problem().About("")
	if len(failures) > 1 {
		p.Text += fmt.Sprintf(" (and %d more)", len(failures)-1)
	}
	return p
}
