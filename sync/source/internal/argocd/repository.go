package argocd

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

const ociScheme = "oci://"

// folder is a source's path, and the top of the repository that it lies in.
type folder struct{ top, dir tree.Path }

// repositoryChart returns the chart that a source names in a Helm repository or a registry.
func (src *source) repositoryChart() (chart site.Chart, ok bool) {
	url := src.RepoURL
	// Since Argo CD 3.1, an oci:// URL is the whole name, whatever chart says.
	isWholeName := strings.HasPrefix(url, ociScheme) && (src.Chart == "" || src.Chart == path.Base(url) || src.Path != "")
	switch {
	case isWholeName && path.Clean(src.Path) == "." && (src.Chart != "" || isSet(src.Helm)):
		chart = site.ChartAt(url)
	case isWholeName, src.Chart == "": // only its files can tell what it is
		return chart, false
	case strings.Contains(url, "://"):
		chart = site.ChartIn(url, src.Chart)
	default:
		chart = site.ChartIn(ociScheme+url, src.Chart)
	}
	version, digest := src.versionAndDigest()
	chart.Version = cmp.Or(version, chart.Version)
	chart.Digest = cmp.Or(digest, chart.Digest)
	return chart, true
}

func (l location) versionAndDigest() (version, digest string) {
	if strings.HasPrefix(l.TargetRevision, "sha256:") {
		return "", l.TargetRevision
	}
	version, digest, _ = strings.Cut(l.TargetRevision, "@")
	return version, digest
}

func (app *application) open(l location) (in folder, err error) {
	name := strings.TrimLeft(l.Path, "/")
	if strings.HasPrefix(l.RepoURL, ociScheme) {
		in.top, err = app.artifact(l)
	} else {
		in.top, err = app.scope.GitWith(app.Origin, mirror.GitRef{URL: l.RepoURL, Name: l.TargetRevision}, name)
	}
	if err != nil {
		return in, err
	}
	in.dir = in.top.Join(name)
	return in, site.CheckKnown("its path", l.Path)
}

// isRange matches what no tag can be, and the likes of 1.x.
var isRange = regexp.MustCompile(`[*<>=~^|, ]|^v?\d+(\.\d+)?(\.[xX])+$`)

func (app *application) artifact(l location) (tree.Path, error) {
	artifact := site.Artifact{URL: strings.TrimRight(l.RepoURL, "/")}
	version, digest := l.versionAndDigest()
	artifact.Digest = digest
	if isRange.MatchString(version) {
		artifact.Semver = version
	} else {
		artifact.Tag = strings.ReplaceAll(version, "+", "_")
	}
	top, err := app.scope.Artifact(app.Origin, artifact)
	if err != nil || path.Clean(l.Path) != "." {
		return top, err
	}
	return site.UnpackedChart(top), nil
}
