package site

import "github.com/atoll/atoll/sync/source/internal/tree"

// IsChart reports whether a folder is a chart's.
func IsChart(dir tree.Path) bool { return dir.Join("Chart.yaml").IsFile() }

// UnpackedChart returns the only folder in an artifact if that is a chart, as in a chart's archive, and else top.
func UnpackedChart(top tree.Path) tree.Path {
	entries, _ := top.List() // whoever reads top gets the error
	if len(entries) == 1 && IsChart(top.Join(entries[0].Name())) {
		return top.Join(entries[0].Name())
	}
	return top
}
