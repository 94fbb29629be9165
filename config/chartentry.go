package config

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

func (l *loader) chart(v value) error {
	chart := Chart{Position: v.position(), Images: ImagesNeeded}
	var (
		versions []Chart
		latest   int
	)
	err := fields{
		"repo":        scalar(&chart.Repo, l.chartRepo),
		"name":        scalar(&chart.Name, parseNameOrGlob),
		"path":        scalar(&chart.Path, l.chartPath),
		"versions":    versionList(&versions, chart.Position),
		"digest":      scalar(&chart.Digest, parseChartDigest),
		"rewrite":     scalar(&chart.Rewrite, oneOf(StyleOCI, StyleClassic, StyleNone)),
		"namespace":   scalar(&chart.Namespace, ParseNamespace),
		"release":     scalar(&chart.Release, ParseRelease),
		"latest":      scalar(&latest, count),
		"values":      list(l.values(&chart.Values)),
		"kubeVersion": scalar(&chart.KubeVersion, ParseKubeVersion),
		"images":      scalar(&chart.Images, oneOf(ImagesNeeded, ImagesAll, ImagesNone)),
		"skipImages":  scalars(&chart.skipImages, parseImageGlob),
		"extraImages": l.extraImages(&chart.ExtraImages),
		"skip":        scalars((*[]string)(&chart.Skip), ParseSkip),
	}.decode(v)
	hasRepo := chart.Repo != naming.ChartRepo{}
	switch {
	case err != nil:
		return err
	case chart.Images == ImagesNone && len(chart.ExtraImages) > 0:
		return v.errorf("%v", errNoRender)
	case chart.Path != "" && (hasRepo || chart.Name != ""):
		return v.errorf("path is a chart on this machine, whose Chart.yaml names it; remove either path, or repo and name")
	case chart.Path != "" && (versions != nil || latest > 0 || chart.Digest != "" || chart.Rewrite != ""):
		return v.errorf("a chart at a path is read as it is, and only what it needs is stored; remove versions, latest, digest and rewrite")
	case chart.Path != "":
		l.cfg.LocalCharts = append(l.cfg.LocalCharts, chart)
		return nil
	case !hasRepo || chart.Name == "":
		return v.errorf("an entry needs both repo and name, like {repo: https://charts.jetstack.io, name: cert-manager}, or a path")
	case chart.Digest != "" && len(versions) > 1:
		return v.errorf("a digest belongs to one version, and versions lists %d; give each version an entry of its own, with its digest", len(versions))
	case versions == nil:
		versions = []Chart{chart}
	}
	for _, item := range versions {
		chart.Position = item.Position
		chart.Versions = item.Versions.Newest(latest)
		if err := l.addChart(v, chart, latest); err != nil {
			return err
		}
	}
	return nil
}

// versionList decodes one version or range, or a list of them, each with its position.
func versionList(dst *[]Chart, entry Position) decoder {
	return func(v value) error {
		if len(v.items()) == 0 {
			return v.errorf("the list is empty; name a version, or remove the key for the newest")
		}
		for _, item := range v.items() {
			one := Chart{Position: entry}
			if v.node.Kind == yaml.SequenceNode {
				one.Position = item.position()
			}
			if err := scalar(&one.Versions, parseChartVersions)(item); err != nil {
				return err
			}
			*dst = append(*dst, one)
		}
		return nil
	}
}

func (l *loader) addChart(v value, chart Chart, latest int) error {
	place := chart.Repo.Host() + "/" + chart.Repo.Path()
	if err := l.claim(v, chart.Repo.Name()+"/", place, chart.Repo.String()); err != nil {
		return err
	}
	if isGlob(chart.Name) {
		return l.addGlob(v, chart)
	}
	chart, err := chart.Named(chart.Repo, chart.Name)
	if err != nil {
		return v.errorf("%v", err)
	}
	if err := chart.checkPin(latest, l.cfg.Charts); err != nil {
		return v.errorf("%v", err)
	}
	l.cfg.Charts = append(l.cfg.Charts, chart)
	identity := fmt.Sprint(place, "/", chart.Name, chart.Repo.OCI())
	return l.claim(v, chart.stored, identity, chart.Repo.String()+"/"+chart.Name)
}

func (l *loader) chartPath(s string) (string, error) {
	return l.pathNotURL(s, "expected a chart's folder or .tgz, not a URL; use repo and name for a repository, or sources for Git")
}

// owner is the upstream that has a name at Atoll.
type owner struct {
	identity, shown string
	line            int
}

// claim gives name to an upstream, unless another has it.
func (l *loader) claim(v value, name, identity, shown string) error {
	first, taken := l.owners[name]
	if !taken {
		l.owners[name] = owner{identity, shown, v.node.Line}
	} else if first.identity != identity {
		return v.errorf("%s and %s (line %d) would share the name %s at Atoll; keep one of them",
			shown, first.shown, first.line, strings.TrimSuffix(name, "/"))
	}
	return nil
}
