package view

import (
	"context"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// WithheldVersion is a version of a chart that the last sync selected, and that is not served.
type WithheldVersion struct {
	Version  string    `json:"version"`
	Problems []Problem `json:"problems"`
}

// withheldVersions returns those of a repository, newest first.
func (v *Views) withheldVersions(ctx context.Context, repo string) ([]WithheldVersion, error) {
	failures, err := sync.WithheldVersions(ctx, v.store, repo, v.lastSync())
	withheld := []WithheldVersion{}
	for _, version := range newestFirst(slices.Collect(maps.Keys(failures))) {
		problems := v.reported(failures[version], nil)
		if restricted(ctx) {
			problems = summary(Error, len(problems))
		}
		withheld = append(withheld, WithheldVersion{Version: version, Problems: problems})
	}
	return withheld, err
}

// errNoVersion says why a chart lacks a version, which may be "" for any.
func errNoVersion(name, version string, stored []*store.Chart, withheld []WithheldVersion) error {
	for _, w := range withheld {
		if version == "" || version == w.Version {
			p := w.Problems[0]
			return problem.New(problem.NotStored, "the last sync could not store %s %s: %s", name, w.Version, p.Message).Fix("%s", p.Remedy)
		}
	}
	if len(stored) == 0 {
		return notFound("no chart is stored as %s; add it to charts in the config, or push or import it", name)
	}
	return notFound("%s has no stored version %s; its newest is %s", name, version, stored[0].Metadata.Version)
}
