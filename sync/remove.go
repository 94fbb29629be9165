package sync

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// RemoveOptions say what to remove. Only Names is needed.
type RemoveOptions struct {
	// Names are REPOSITORY:VERSION, REPOSITORY:TAG or REPOSITORY@DIGEST. The end of a
	// repository's name will do, if only one has it.
	Names []string `json:"names"`

	// Recursive also takes the dependencies and images that only the named charts need.
	Recursive bool `json:"recursive,omitempty"`
	DryRun    bool `json:"dryRun,omitempty"`
}

// Remove takes charts and images out of the store, even those that retention never would.
// It refuses what the config selects, and what another chart needs.
func Remove(ctx context.Context, m *mirror.Mirror, opts RemoveOptions) (*store.Removed, error) {
	s := m.Store()
	repos, err := s.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	removal := store.Removal{Recursive: opts.Recursive, DryRun: opts.DryRun}
	tagsNamed := map[store.Ref][]string{}
	for _, name := range opts.Names {
		ref, tag, err := findStored(ctx, s, repos, name)
		if err != nil {
			return nil, err
		}
		if removal.Targets = append(removal.Targets, ref); tag != "" {
			tagsNamed[ref] = append(tagsNamed[ref], tag)
		}
	}
	for ref, tags := range tagsNamed {
		if err := checkOtherTags(ctx, s, ref, tags); err != nil {
			return nil, err
		}
	}
	if removal.Keep, err = selection(ctx, m, nil, false); err != nil {
		return nil, err
	}
	return s.Remove(ctx, removal)
}

// findStored returns the manifest that a name stands for and, if it is an image's, the name's tag.
func findStored(ctx context.Context, s *store.Store, repos []string, name string) (ref store.Ref, tag string, err error) {
	asked, pin, pinned := strings.Cut(name, "@")
	asked, tag, _ = strings.Cut(asked, ":")
	switch matches := endingIn(repos, asked); {
	case slices.Contains(matches, asked):
		ref.Repo = asked
	case len(matches) == 1:
		ref.Repo = matches[0]
	case len(matches) > 1:
		return ref, "", badTarget("%q could be %s; give the whole name", asked, strings.Join(matches, " or "))
	default:
		return ref, "", badTarget("the store has no %q; write it as atoll status does, with :VERSION or :TAG behind it", name)
	}
	contents, err := s.Contents(ctx, ref.Repo)
	if err != nil {
		return ref, "", err
	}
	switch chart := contents.Chart(naming.Version(tag)); {
	case pinned:
		ref.Digest, tag = digest.Digest(pin), ""
	case chart != nil:
		ref.Digest, tag = chart.Manifest, ""
	default:
		ref.Digest = contents.Tags[tag]
	}
	if _, err = s.Manifest(ctx, ref.Repo, ref.Digest); errors.Is(err, store.ErrNotFound) {
		return ref, "", badTarget("%q names no version or tag that %s has; write one that atoll status lists behind a colon", name, ref.Repo)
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
			return badTarget("%s:%s is the same image as %[1]s:%[3]s, which would go with it; name both", ref.Repo, named[0], tag)
		}
	}
	return nil
}
