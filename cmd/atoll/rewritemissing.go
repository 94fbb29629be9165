package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
)

// chartEntry is an entry of charts in the config.
type chartEntry struct {
	Repo     string `json:"repo"`
	Name     string `json:"name"`
	Versions string `json:"versions,omitempty"`
	Latest   int    `json:"latest,omitempty"`

	// Guessed means that Repo may really begin with oci://.
	Guessed bool `json:"guessed,omitempty"`
}

func (e chartEntry) String() string {
	text := fmt.Sprintf("  - {repo: %q, name: %q", e.Repo, e.Name)
	if e.Versions != "" {
		text += fmt.Sprintf(", versions: %q", e.Versions)
	}
	if e.Latest > 0 {
		text += fmt.Sprintf(", latest: %d", e.Latest)
	}
	text += "}"
	if e.Guessed {
		text += " # or oci://, if the upstream is a registry"
	}
	return text
}

// noteMissing adds what the store lacks of the charts' dependencies.
func (r *rewritten) noteMissing(ctx context.Context, cfg *config.Config, needs []mirror.Need) {
	var wanted []store.Dependency
	for _, need := range needs {
		wanted = append(wanted, need.Declared())
	}
	if len(wanted) == 0 {
		return
	}
	lacking, err := control.Lacking.Call(ctx, cfg, wanted, nil)
	if err != nil {
		r.warn("whether Atoll holds the dependencies is not known: %v", err)
	}
	// With neither a config nor a store here, Atoll runs elsewhere, as it does for a sidecar.
	elsewhere := inWrongFolder(cfg)
	if elsewhere {
		r.warn("there is no config or data folder here, so whether Atoll holds the dependencies is not known")
	}
	for i, need := range needs {
		if !slices.Contains(lacking, wanted[i]) {
			continue
		}
		if !elsewhere {
			r.warn("Atoll does not hold %s", strings.TrimSpace(need.Stored()+" "+wanted[i].Version))
		}
		if entry := entryFor(need); need.HasUpstream() && !slices.Contains(r.Missing, entry) {
			r.Missing = append(r.Missing, entry)
		}
	}
}

func entryFor(need mirror.Need) chartEntry {
	entry := chartEntry{Repo: need.Repo.String(), Name: need.Name, Versions: cmp.Or(need.Version, need.Constraint)}
	entry.Guessed = need.Derived == mirror.Guessed
	want, _ := need.Wanted() // a bad range shows when the config is loaded
	if _, exact := want.Exact(); !exact && need.Version == "" && need.Constraint != "" {
		entry.Latest = 1 // Helm takes only the newest of a range
	}
	return entry
}

// noteMissingFiles adds what the store lacks of the plain files that now come from Atoll.
func (r *rewritten) noteMissingFiles(ctx context.Context, cfg *config.Config, files []naming.File) {
	var wanted []string
	for _, file := range files {
		wanted = append(wanted, file.String())
	}
	if len(wanted) == 0 {
		return
	}
	lacking, err := control.LackingFiles.Call(ctx, cfg, wanted, nil)
	switch {
	case err != nil:
		r.warn("whether Atoll holds the files is not known: %v", err)
	case inWrongFolder(cfg):
		r.warn("there is no config or data folder here, so whether Atoll holds the files is not known")
	default:
		for _, url := range lacking {
			r.warn("Atoll does not hold %s", url)
		}
	}
	for i, file := range files {
		_, listed := cfg.FileAt(file)
		if !listed && slices.Contains(lacking, wanted[i]) && !slices.Contains(r.MissingFiles, wanted[i]) {
			r.MissingFiles = append(r.MissingFiles, wanted[i])
		}
	}
}

func (r rewritten) printMissing(w io.Writer) {
	if len(r.Missing) > 0 {
		line(w, "# These lines in Atoll's config add the dependencies:")
		line(w, "charts:")
	}
	for _, entry := range r.Missing {
		line(w, "%s", entry)
	}
	if len(r.MissingFiles) > 0 {
		line(w, "# These lines in Atoll's config add the files:")
		line(w, "files:")
	}
	for _, url := range r.MissingFiles {
		line(w, "  - %q", url)
	}
}
