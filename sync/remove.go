package sync

import (
	"context"
	"errors"
	"slices"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/maintain"
	"github.com/atoll/atoll/registry/store"
)

// removingState is where the store keeps what a removal under way is to take, by each name
// that it was given. After a kill, that lets the same command finish.
const removingState = "removing"

// RemoveOptions say what to remove. Only Names is needed.
type RemoveOptions struct {
	// Names are REPOSITORY:VERSION, REPOSITORY:TAG or REPOSITORY@DIGEST, or a file's URL. The end of a
	// repository's name will do, if only one has it.
	Names []string `json:"names"`
	// Recursive also takes the dependencies and images that only the named charts need.
	Recursive bool `json:"recursive,omitempty"`
	DryRun    bool `json:"dryRun,omitempty"`
}

// unfinishedRemoval is one that has begun and not ended.
type unfinishedRemoval struct {
	Names []string    `json:"names"`
	Refs  []store.Ref `json:"refs"`
}

// Remove takes charts, images and files out of the store, even those that retention never would.
// It refuses what the config selects, and what another chart needs.
func Remove(ctx context.Context, m *mirror.Mirror, opts RemoveOptions) (*maintain.Removed, error) {
	s := m.Store()
	opts.Names = withoutSecrets(opts.Names)
	var others []unfinishedRemoval
	if err := s.State.Load(ctx, removingState, &others); err != nil && !store.Lost(err) {
		return nil, err
	}
	removal := maintain.Removal{Recursive: opts.Recursive, DryRun: opts.DryRun}
	var begun []string
	others = slices.DeleteFunc(others, func(earlier unfinishedRemoval) bool {
		same := !slices.ContainsFunc(earlier.Names, func(name string) bool { return !slices.Contains(opts.Names, name) })
		if same {
			begun = append(begun, earlier.Names...)
			removal.Leftovers = append(removal.Leftovers, earlier.Refs...)
		}
		return same
	})
	var err error
	removal.Targets, err = findTargets(ctx, m, opts.Names, begun)
	if err != nil {
		return nil, err
	}
	removal.Needs, err = needsOf(ctx, m, nil)
	if err != nil {
		return nil, err
	}
	removal.Begin = func(refs []store.Ref) error {
		err := s.State.Save(ctx, removingState, append(slices.Clip(others), unfinishedRemoval{opts.Names, refs}))
		if errors.Is(err, store.ErrFull) {
			return nil // a removal is how room is made
		}
		return err
	}
	removed, err := maintain.Remove(ctx, s, removal)
	switch {
	case err != nil || opts.DryRun:
		return removed, err
	case len(others) > 0:
		return removed, s.State.Save(ctx, removingState, others)
	default:
		return removed, s.State.Delete(ctx, removingState)
	}
}
