package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

func TestALocalChartIsListedApart(t *testing.T) {
	cfg := loadText(t, "charts: [{path: ./umbrella/, values: prod.yaml, skip: HelmRelease/**}]\nkubeVersion: 1.30", "prod.yaml", "a: 1")
	if len(cfg.Charts) != 0 || len(cfg.LocalCharts) != 1 {
		t.Fatalf("the charts are %v and %v", cfg.Charts, cfg.LocalCharts)
	}
	chart := cfg.LocalCharts[0]
	got := fmt.Sprintf("%s %s %s %s", chart.Values, chart.Skip, chart.KubeVersion, chart.Images)
	if chart.Path != filepath.Join(filepath.Dir(cfg.File), "umbrella") || got != "[a: 1] [HelmRelease/**] 1.30 needed" {
		t.Errorf("got %s at %s", got, chart.Path)
	}
}

func TestAListOfVersionsGivesAnEntryForEachAtItsLine(t *testing.T) {
	cfg := loadText(t, `charts:
  - repo: https://x.io
    name: a
    latest: 1
    versions:
      - 1.10
      - ">=2, <3"
  - repo: https://x.io
    name: b
    versions: 1.9
`)
	var got []string
	for _, chart := range cfg.Charts {
		got = append(got, fmt.Sprint(chart.Name, ":", chart.Position.Line, chart.Versions.Select([]string{"1.9.0", "1.10.0", "2.0.0", "2.1.0", "3.0.0"})))
	}
	if want := []string{"a:6 [1.10.0]", "a:7 [2.1.0]", "b:8 [1.9.0]"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAGlobMatchesTheSameInAnIndexAndInTheStore(t *testing.T) {
	cfg := loadText(t, `charts: [{repo: "https://x.io/Stable", name: "{Kube-*,loki}"}]`)
	glob := cfg.ChartGlobs[0]
	for name, want := range map[string]bool{"kube-dns": true, "KUBE-proxy": true, "loki": true, "loki-stack": false, "kube": false} {
		stored := glob.Repo.ChartName(name)
		storedName, matches := glob.MatchesStored(stored)
		if glob.MatchesName(name) != want || matches != want || cfg.ConfiguresChart(stored) != want || want && storedName != strings.ToLower(name) {
			t.Errorf("%s: not all say %v; it is stored as %q", name, want, storedName)
		}
	}
	for _, repo := range []string{"x.io/loki", "x.io/stable/deeper/loki", "y.io/stable/loki", "x.io/stable"} {
		if cfg.ConfiguresChart(repo) {
			t.Errorf("%s is matched", repo)
		}
	}
}

func TestAnEntryWithTheChartsNameOutranksAGlob(t *testing.T) {
	cfg := loadText(t, `charts:
  - {repo: "https://x.io", name: "*", rewrite: classic}
  - {repo: "https://x.io", name: a, versions: "~1"}
`)
	for _, c := range []struct {
		repo, version string
		want          Style
	}{
		{"x.io/a", "1.0.0", StyleOCI},
		{"x.io/a", "2.0.0", StyleClassic},
		{"x.io/b", "1.0.0", StyleClassic},
		{"y.io/b", "1.0.0", StyleNone},
	} {
		if got := cfg.RewriteOf(c.repo, ChartVersion{Version: c.version}, StyleNone); got != c.want {
			t.Errorf("%s %s has the style %s, want %s", c.repo, c.version, got, c.want)
		}
	}
}

func TestAnEntrysStyleHoldsForAChartWithNoneRecorded(t *testing.T) {
	pin := digest.FromString("archive")
	for keys, want := range map[string]Style{
		`name: a`:                          StyleOCI,
		`name: a, rewrite: classic`:        StyleClassic,
		`name: "*", rewrite: classic`:      StyleClassic,
		`name: b, rewrite: classic`:        StyleOCI,
		`name: a, digest: ` + pin.String(): StyleNone,
	} {
		cfg := loadText(t, `charts: [{repo: "https://x.io", `+keys+`}]`)
		if got := cfg.RewriteOf("x.io/a", ChartVersion{Version: "1.0.0", Archive: pin}, ""); got != want {
			t.Errorf("with %s the style is %s, want %s", keys, got, want)
		}
	}
}

func TestKeysOfAChartThatDoNotGoTogetherAreRefused(t *testing.T) {
	pin := "digest: " + strings.Repeat("a", 64)
	mistakes := map[string]string{}
	for keys, want := range map[string]string{
		`path: a, name: a`:                                        "remove either path, or repo and name",
		`path: a, repo: "https://x.io"`:                           "remove either path, or repo and name",
		`path: a, versions: 1.0.0`:                                "is read as it is",
		`path: a, latest: 1`:                                      "is read as it is",
		`path: a, rewrite: none`:                                  "is read as it is",
		`path: a, ` + pin:                                         "is read as it is",
		`path: "https://u:hunter2@x.io/a.tgz"`:                    "not a URL",
		`repo: "oci://x.io", name: "*"`:                           "a registry does not list its charts",
		`repo: "https://x.io", name: "a*", ` + pin:                "a digest belongs to one chart",
		`repo: "https://x.io", name: "a/*"`:                       "with the path in repo",
		`repo: "https://x.io", name: "a*,b*"`:                     "{loki,tempo}",
		`repo: "https://x.io", name: "[a"`:                        "never closed",
		`repo: "https://x.io", name: a, versions: []`:             "the list is empty",
		`repo: "https://x.io", name: a, versions: [1, new]`:       `"new" is neither`,
		`repo: "https://x.io", name: a, versions: [1, 2], ` + pin: "a digest belongs to one version",
	} {
		mistakes["charts: [{"+keys+"}]"] = want
	}
	expectMistakes(t, mistakes)
}
