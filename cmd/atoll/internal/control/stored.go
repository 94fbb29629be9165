package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// StoredChart is a repository's charts.
type StoredChart struct {
	Name     string   `json:"name"`
	Versions []string `json:"versions"`      // newest first
	OCI      bool     `json:"oci,omitempty"` // its upstream is a registry
}

// StoredImage is a repository's images and other artifacts.
type StoredImage struct {
	Name string   `json:"name"`
	Tags []string `json:"tags"` // none if it is pulled by digest alone
}

// StoredFile is a plain file.
type StoredFile struct {
	URL    string        `json:"url"`
	Size   int64         `json:"size"`
	Digest digest.Digest `json:"digest"`
}

func storedFiles(ctx context.Context, s *store.Store) ([]StoredFile, error) {
	stored, err := s.Catalog.Files(ctx)
	files := make([]StoredFile, len(stored))
	for i, file := range stored {
		files[i] = StoredFile{URL: file.Name.String(), Size: file.Size, Digest: file.Digest}
	}
	return files, err
}

// addStored lists what the store holds, with notes on it.
func (status *Status) addStored(ctx context.Context, s *store.Store) error {
	repos, err := s.Catalog.All(ctx)
	if err != nil {
		return err
	}
	for _, repo := range repos {
		status.addRepository(repo)
	}
	_, clashes := store.RootCharts(repos)
	for _, clash := range clashes {
		status.Notes = append(status.Notes, fmt.Sprintf("/index.yaml lists %s from %s, which was stored first; for %s, add the repository at its own path",
			clash.Name, clash.Keeper, strings.Join(clash.Others, " and ")))
	}
	status.Files, err = storedFiles(ctx, s)
	return err
}

func (status *Status) addRepository(repo store.Repository) {
	for _, c := range repo.Fallbacks {
		status.Notes = append(status.Notes, fmt.Sprintf("%s %s is the copy vendored in %s, since its upstream did not give it; it is served by exact version only",
			repo.Name, c.Metadata.Version, c.Record.Chart.VendoredIn))
	}
	if len(repo.Charts) > 0 {
		status.Charts = append(status.Charts, StoredChart{Name: repo.Name, Versions: repo.Versions(), OCI: slices.ContainsFunc(repo.Charts, fromRegistry)})
	}
	if tags, holdsImages := ImageTags(repo.Contents); holdsImages {
		status.Images = append(status.Images, StoredImage{Name: repo.Name, Tags: tags})
	}
}

// ImageTags returns a repository's tags, less those of its charts, and those of signatures, which would outnumber the images'.
// One that holds images may have none, and may hold charts too.
func ImageTags(contents *store.Contents) (tags []string, holdsImages bool) {
	charts := len(contents.Charts) + len(contents.Fallbacks)
	if contents.OnlyFiles() || charts > 0 && len(contents.Tags) <= charts {
		return nil, false
	}
	tags = append([]string{}, contents.ListedTags...)
	tags = slices.DeleteFunc(tags, func(tag string) bool {
		mayBeChart := charts > 0 && contents.Unreadable[tag] != nil
		return contents.ChartUnder(tag) != nil || mayBeChart || naming.AttachmentTag(tag)
	})
	return tags, charts == 0 || len(tags) > 0
}

func fromRegistry(chart *store.Chart) bool {
	if !chart.Record.FromUpstream() {
		return false
	}
	repo, err := naming.ParseChartRepo(chart.Record.Chart.Repository)
	return err == nil && repo.OCI()
}
