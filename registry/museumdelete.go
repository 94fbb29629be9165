package registry

import (
	"maps"
	"net/http"
	"slices"

	"github.com/atoll/atoll/registry/store"
)

func (h *museumAPI) deleteVersion(w http.ResponseWriter, r *http.Request, asked museumRequest) error {
	ctx := r.Context()
	repo := asked.repo()
	release, err := h.writing.Acquire(ctx, repo)
	if err != nil {
		return err
	}
	defer release()
	contents, err := h.store.Contents(ctx, repo)
	if err != nil {
		return err
	}
	references := referencesOf(contents, asked.Version)
	if len(references) == 0 {
		return asked.noSuchVersion()
	}
	for _, reference := range references {
		if err := h.publisher.unpublish(ctx, repo, reference); err != nil {
			return orNotFound(err, codeManifestUnknown, "%v", asked.noSuchVersion())
		}
		h.Log.Info("deleted", "repository", repo, "reference", reference)
	}
	writeMuseumAnswer(w, http.StatusOK, map[string]bool{"deleted": true})
	return nil
}

// referencesOf returns what must be deleted for exactly this version to go: each manifest that has it, or a tag such
// as latest would bring an overwritten one back. Of a manifest that is another version too, only tags go.
func referencesOf(contents *store.Contents, version string) (references []string) {
	if listed := contents.Chart(version); listed == nil || listed.Metadata.Version != version {
		return nil
	}
	for _, tag := range slices.Sorted(maps.Keys(contents.Tags)) {
		c := contents.ChartUnder(tag)
		if c == nil || c.Metadata.Version != version {
			continue
		}
		reference := c.Manifest.String()
		if slices.ContainsFunc(contents.Charts, func(other *store.Chart) bool {
			return other.Manifest == c.Manifest && other.Metadata.Version != version
		}) {
			reference = tag
		}
		if !slices.Contains(references, reference) {
			references = append(references, reference)
		}
	}
	return references
}
