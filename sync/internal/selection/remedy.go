package selection

import (
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// GapOf returns the error, with its remedy, for an image that could not be fetched.
func GapOf(image store.NeededImage) error {
	return withRemedy(problem.New("", "%s: %w", &graph.Edge{Kind: graph.Image, Image: &image}, image.Gap))
}

// withRemedy adds what a person can do about an image that a chart names and that cannot be had.
func withRemedy(p *problem.Error) *problem.Error {
	return withRemedies(p, "fix the chart's values", "sync the chart with these values")
}

// WithSourceRemedy is withRemedy for an image that a source names. It also says if the name was guessed, which for a
// chart's image the edge does.
func WithSourceRemedy(image store.NeededImage, p *problem.Error) *problem.Error {
	if image.Guessed {
		p = problem.New("", "a part of its name was guessed: %w", p.About("")).About(p.Subject)
	}
	return withRemedies(p, "correct it in the source", "run atoll sync")
}

func withRemedies(p *problem.Error, ifWrong, ifNotStored string) *problem.Error {
	remedy := ifWrong + " or add it to skipImages"
	switch {
	case p.Kind == problem.Full, p.Kind == problem.Unavailable, p.Kind == problem.ForeignLayer:
		return p
	case p.Kind == problem.NotLocked:
		return p.Fix("%s, or add it to skipImages", p.Remedy)
	case store.Lost(p):
		remedy = ifNotStored + ", or add it to skipImages"
	case p.Kind == problem.Temporary:
		remedy = "to do without it, add it to skipImages"
	}
	if p.Remedy != "" {
		remedy = p.Remedy + "; " + remedy
	}
	return p.Fix("%s", remedy)
}
