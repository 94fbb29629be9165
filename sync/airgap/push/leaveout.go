package push

import (
	"errors"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// leaveOut returns the roots that have a place in a registry, and warns of the others.
func (j *job) leaveOut(roots []*graph.Root) (kept []*graph.Root) {
	var files, home []string
	for _, root := range roots {
		switch {
		case naming.FileTag(root.Tag):
			files = append(files, root.Repo)
		case j.registry.Home(root.Repo):
			home = append(home, root.Repo)
		default:
			kept = append(kept, root)
		}
	}
	if len(files) > 0 {
		j.Warn(j.result.To, problem.New("", "plain files are left out, since a registry has no URL for one: those under %s", listOf(files)).
			Fix("serve them from Atoll"))
	}
	if len(home) > 0 {
		j.Warn(j.result.To, problem.New("", "what was mirrored from there is not pushed back: %s", listOf(home)))
	}
	if len(roots) == 0 {
		j.Warn(j.result.To, problem.New("", "there is nothing to push").Fix("sync or import first, or check that this is the right config"))
	}
	return kept
}

func listOf(names []string) string {
	return problem.List(slices.Compact(slices.Sorted(slices.Values(names))))
}

// leaveOutUnfinished reports, with a warning, whether a root is an image that clients have pulled through only in part.
func (j *job) leaveOutUnfinished(root *graph.Root) bool {
	n := root.To
	if n == nil || n.Record.Origin != store.PulledThrough || !errors.Is(root.Fault(), store.ErrNotFound) {
		return false
	}
	if !n.Attachment() {
		j.Warn(j.subject(root), problem.New("", "it is left out, since no client has pulled all of it").Fix("pull it, or add it to images"))
	}
	return true
}

// leaveOutUnsigned reports, with a warning, whether a root is withheld, and so no part of what the store serves.
func (j *job) leaveOutUnsigned(root *graph.Root) bool {
	n := root.To
	if n == nil || !errors.Is(n.Unverified, graph.ErrUnverified) {
		return false
	}
	j.Warn(j.subject(root), problem.New("", "it is left out: %w", n.Unverified))
	return true
}
