package airgap

import (
	"errors"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/internal/selection"
)

var errLacksListed = errors.New("it is left out, since it lacks an image")

// leaveOutIfLacking keeps back an unselected Carvel bundle that lacks an image. An import would withhold it, and fail.
func leaveOutIfLacking(root *graph.Root) {
	if !root.Unselected || !root.To.ListsImages() {
		return
	}
	gaps := root.Gaps()
	i := slices.IndexFunc(gaps, graph.Gap.Fetchable)
	if i >= 0 {
		root.Err = problem.New("", "%w: %s", errLacksListed, gaps[i].Problem().Text).Fix(selection.CarvelRemedy)
	}
}
