package repoindex

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	"helm.sh/helm/v3/pkg/chart"
)

// maxURLs bounds the URLs that are kept for one entry.
const maxURLs = 16

// record is an entry as it is written, in JSON or YAML. A field of the wrong type is left zero.
type record struct {
	chart.Metadata `yaml:",inline"`

	URLs    any // a list, or a lone URL
	Digest  string
	Created string
}

func (r *record) entry() Entry {
	return Entry{
		Version: strings.TrimSpace(r.Version),
		URLs:    r.urls(),
		Digest:  sha256Hex(r.Digest),
		Created: parseTime(r.Created),
	}
}

func (r *record) urls() []string {
	items, ok := r.URLs.([]any)
	if !ok {
		items = []any{r.URLs}
	}
	var urls []string
	for _, item := range items {
		url, _ := item.(string)
		url = strings.TrimSpace(url)
		if url != "" && len(urls) < maxURLs {
			urls = append(urls, url)
		}
	}
	return urls
}

func sha256Hex(text string) string {
	hex := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "sha256:")
	if len(hex) != 64 || digest.SHA256.Validate(hex) != nil {
		return ""
	}
	return hex
}

// parseTime reads the forms that Go, Ruby, Python and Java write.
func parseTime(text string) time.Time {
	for _, layout := range []string{
		time.RFC3339,
		"2006-01-02T15:04:05Z0700",
		"2006-01-02T15:04:05",
		"2006-01-02 15:04:05Z07:00",
		"2006-01-02 15:04:05 Z07:00",
		"2006-01-02 15:04:05 Z0700",
		"2006-01-02 15:04:05 -0700 MST",
		time.DateTime,
		time.DateOnly,
	} {
		t, err := time.Parse(layout, text)
		t = t.UTC()
		// A zone can move the year past the four digits in which it is written again.
		if err == nil && t.Year() >= 0 && t.Year() <= 9999 {
			return t
		}
	}
	return time.Time{}
}

// metadata takes the name that the entry is listed under, as Helm's lookups do.
func (r *record) metadata(name, version string) *chart.Metadata {
	metadata := r.Metadata
	metadata.Name = name
	metadata.Version = version
	metadata.APIVersion = cmp.Or(r.APIVersion, chart.APIVersionV1)
	metadata.Dependencies = validDependencies(r.Dependencies)
	metadata.Maintainers = slices.DeleteFunc(r.Maintainers, func(m *chart.Maintainer) bool {
		return m == nil || *m == chart.Maintainer{}
	})
	if r.Type != "application" && r.Type != "library" {
		metadata.Type = ""
	}
	return &metadata
}

// validDependencies keeps the first of those that share a name, as they do where
// Artifactory strips the aliases: https://github.com/helm/helm/issues/12748
func validDependencies(all []*chart.Dependency) []*chart.Dependency {
	var valid []*chart.Dependency
	seen := map[string]bool{}
	for _, dependency := range all {
		if dependency.Validate() != nil || dependency.Name == "" {
			continue
		}
		key := cmp.Or(dependency.Alias, dependency.Name)
		if !seen[key] {
			seen[key] = true
			valid = append(valid, dependency)
		}
	}
	return valid
}
