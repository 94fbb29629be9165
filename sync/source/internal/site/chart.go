package site

import (
	"path"
	"strings"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Chart is an install of a chart, in a tool's own words. It has a Repo and a Name, a Local, or an Archive.
type Chart struct {
	// Repo is an http(s) or oci URL, without the chart's name.
	Repo, Name string
	// Version is one, a range of which the newest is taken, or "" for the newest. In a registry it may be any tag.
	Version string
	// Filter, if set, is a regular expression that the versions in a range must match.
	Filter string
	Digest string
	// IsTag means that Version is a registry's tag, even if it reads as a range, as 1.2 does.
	IsTag bool
	// Uninstalled means that the chart is only fetched, and so needs no images.
	Uninstalled bool

	// Local is a chart's folder or archive.
	Local tree.Path
	// Archive is a chart that is in no file.
	Archive []byte
	// host is where Archive was downloaded from, or "".
	host string

	mirror.Rendering
}

// ChartIn returns a chart of a repository. In a registry its name may have a path in it.
func ChartIn(repo, name string) Chart {
	if strings.HasPrefix(repo, "oci://") {
		return ChartAt(strings.TrimRight(repo, "/") + "/" + strings.TrimLeft(name, "/"))
	}
	return Chart{Repo: repo, Name: name}
}

// ChartAt returns the chart at oci://HOST/PATH/NAME, which may end in :VERSION and @DIGEST.
func ChartAt(url string) (chart Chart) {
	repo, name := path.Split(strings.TrimRight(url, "/"))
	chart.Repo = strings.TrimSuffix(repo, "/")
	name, chart.Digest, _ = strings.Cut(name, "@")
	chart.Name, chart.Version, _ = strings.Cut(name, ":")
	return chart
}

// DownloadChart returns the chart whose archive is at an http(s) URL.
func (s *Scope) DownloadChart(at Origin, url string) (Chart, error) {
	archive, origin, err := s.ReadFile(at, url)
	return Chart{Archive: archive, host: origin.Host}, err
}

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
