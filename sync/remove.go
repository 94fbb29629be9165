package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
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

// findTargets returns the manifests that names stand for. Those among begun may be gone already.
func findTargets(ctx context.Context, m *mirror.Mirror, names, begun []string) (targets []store.Ref, err error) {
	tagsNamed := map[store.Ref][]string{}
	for _, name := range names {
		refs, tag, err := findNamed(ctx, m, name)
		if problem.KindOf(err) == problem.Misuse && slices.Contains(begun, name) {
			continue
		} else if err != nil {
			return nil, err
		}
		targets = append(targets, refs...)
		if tag != "" {
			tagsNamed[refs[0]] = append(tagsNamed[refs[0]], tag)
		}
	}
	for ref, tags := range tagsNamed {
		if err := checkOtherTags(ctx, m.Store(), ref, tags); err != nil {
			return nil, err
		}
	}
	return targets, nil
}

// findStored returns the manifest that a name stands for and, if it is an image's, the name's tag.
func findStored(ctx context.Context, s *store.Store, name string) (ref store.Ref, tag string, err error) {
	asked, pin, pinned := strings.Cut(name, "@")
	asked, tag, _ = strings.Cut(asked, ":")
	repos, err := s.Catalog.Repositories(ctx)
	if err == nil {
		ref.Repo, err = oneOf(repos, asked)
	}
	if err != nil {
		return ref, "", err
	}
	if ref.Repo == "" {
		return ref, "", problem.New(problem.Misuse, "the store has no %q", name).Fix("write it as atoll status does, with :VERSION or :TAG behind it")
	}
	contents, err := s.Contents(ctx, ref.Repo)
	if err != nil {
		return ref, "", err
	}
	ref.Digest = contents.Tags[tag]
	if chart := contents.Chart(naming.Version(tag)); chart != nil {
		ref.Digest = chart.Manifest
		// One manifest can be several versions, and they go together.
		if !slices.ContainsFunc(contents.Charts, func(other *store.Chart) bool { return other != chart && other.Manifest == chart.Manifest }) {
			tag = ""
		}
	}
	if pinned {
		ref.Digest = digest.Digest(pin)
		tag = ""
	}
	_, err = s.Manifests.Get(ctx, ref.Repo, ref.Digest)
	if errors.Is(err, store.ErrNotFound) {
		return ref, "", problem.New(problem.Misuse, "%q names no version or tag that %s has", name, ref.Repo).Fix("write one that atoll status lists behind a colon")
	}
	return ref, tag, err
}

// checkOtherTags refuses to take a tag that was not named, since a manifest goes with all of its tags.
func checkOtherTags(ctx context.Context, s *store.Store, ref store.Ref, named []string) error {
	contents, err := s.Contents(ctx, ref.Repo)
	if err != nil {
		return err
	}
	for _, tag := range contents.TagsOf(ref.Digest) {
		if !slices.Contains(named, tag) {
			return problem.New(problem.Misuse, "%s:%s is the same image as %[1]s:%[3]s, which would go with it", ref.Repo, named[0], tag).Fix("name both")
		}
	}
	return nil
}
