package chartfile

import (
	"path/filepath"
	"slices"

	"github.com/atoll/atoll/config/yamledit"
)

// DirPlan is what rewriting a chart folder would do.
type DirPlan struct {
	// Edits holds only the files that change.
	Edits []yamledit.Edit
	// Needs is as in [Chart], and names the repositories as they were before.
	Needs []Need
	// StaleLocks holds the paths of locks that do not match their dependencies.
	// Their digests stay, so that Helm still asks for an update.
	StaleLocks []string
}

// PlanDir is [Rewrite] for an unpacked chart and its subchart folders, and
// writes nothing. Archives in charts/ are build products: it does not open them.
func PlanDir(dir string, to Rule) (*DirPlan, error) {
	files, err := readFolder(localFiles{}, filepath.ToSlash(dir), leadsToManifest, new(usage))
	if err != nil {
		return nil, err
	}
	files = slices.DeleteFunc(files, func(f *file) bool { return !isManifest(ownName(f.name)) })
	root := new(tree)
	if err := root.loadFiles(files, new(usage)); err != nil {
		return nil, err
	}
	changes, err := root.rewrite(to)
	if err != nil {
		return nil, err
	}
	plan := &DirPlan{Needs: root.needs(), StaleLocks: root.staleLocks()}
	for _, c := range changes {
		plan.Edits = append(plan.Edits, yamledit.Edit{Path: c.file.name, Content: c.data})
	}
	return plan, nil
}

func leadsToManifest(name string) bool {
	name = ownName(name)
	entry, _, inCharts := subchartOf(name)
	return isManifest(name) || name == chartsFolder || inCharts && !isArchive(entry)
}
