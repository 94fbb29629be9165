package model

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/e2e/upstream"
)

// The content is small and fixed, so that every render is soon in the shared cache.

const (
	chartHost    = "charts.example.com"
	registryHost = "registry.example.com"
)

// name is a chart version or an image tag at Atoll.
type name struct{ repo, tag string }

func (n name) String() string { return n.repo + ":" + n.tag }

// path returns the repository as its upstream names it.
func (n name) path() string {
	_, rest, _ := strings.Cut(n.repo, "/")
	return rest
}

const (
	appRepo = chartHost + "/app"
	libRepo = chartHost + "/lib"
)

var (
	// Each app depends on lib by a range. Versions are listed oldest first.
	appCharts   = []name{{appRepo, "1.0.0"}, {appRepo, "1.1.0"}, {appRepo, "2.0.0"}}
	libCharts   = []name{{libRepo, "1.0.0"}, {libRepo, "1.1.0"}}
	toolChart   = name{registryHost + "/charts/tool", "1.0.0"}
	pushedChart = name{"team/mine", "1.0.0"}

	stableImage = name{registryHost + "/app", "stable"} // app's pod, by its own values
	edgeImage   = name{registryHost + "/app", "edge"}   // app's pod, by the config's values
	helperImage = name{registryHost + "/helper", "v1"}  // only an argument in app names it
	baseImage   = name{registryHost + "/base", "v1"}    // for two platforms, and shared by three charts
	soloImage   = name{registryHost + "/solo", "main"}  // in no chart
	pushedImage = name{"team/own", "dev"}

	libImages = map[name]name{
		libCharts[0]: {registryHost + "/lib", "old"},
		libCharts[1]: {registryHost + "/lib", "new"},
	}

	upstreamCharts = slices.Concat(appCharts, libCharts, []name{toolChart})
	upstreamImages = []name{stableImage, edgeImage, helperImage, baseImage, soloImage, libImages[libCharts[0]], libImages[libCharts[1]]}
	movingImages   = []name{stableImage, edgeImage, baseImage, soloImage}
	signedImages   = []name{baseImage, soloImage}
	allNames       = slices.Concat(upstreamCharts, upstreamImages, []name{pushedChart, pushedImage})

	archives  = buildArchives()
	revisions = buildRevisions()
)

func (n name) isChart() bool { return n == pushedChart || slices.Contains(upstreamCharts, n) }

// subject returns what a report calls the name.
func (n name) subject() string {
	if n.isChart() {
		return "chart " + path.Base(n.repo) + " " + n.tag
	}
	return "image " + n.String()
}

const appPod = `apiVersion: v1
kind: Pod
metadata:
  name: app
spec:
  containers:
    - name: app
      image: "%s:{{ .Values.tag }}"
      args: ["--helper-image=%s"]
`

func buildArchives() map[name][]byte {
	built := map[name][]byte{
		toolChart:   upstream.Chart{Name: "tool", Version: toolChart.tag, Images: []string{baseImage.String()}}.Archive(),
		pushedChart: upstream.Chart{Name: "mine", Version: pushedChart.tag, Images: []string{baseImage.String()}}.Archive(),
	}
	for _, lib := range libCharts {
		built[lib] = upstream.Chart{Name: "lib", Version: lib.tag, Images: []string{libImages[lib].String()}}.Archive()
	}
	for _, app := range appCharts {
		chart := upstream.Chart{
			Name:         "app",
			Version:      app.tag,
			Dependencies: []upstream.Dependency{{Name: "lib", Version: "^1.0.0", Repository: "https://" + chartHost}},
			Files: map[string]string{
				"values.yaml":        "tag: " + stableImage.tag + "\n",
				"templates/pod.yaml": fmt.Sprintf(appPod, stableImage.repo, helperImage),
			},
		}
		if app == appCharts[2] {
			chart.Images = []string{baseImage.String()}
		}
		built[app] = chart.Archive()
	}
	return built
}

// buildRevisions returns what each image's tag may point at. The revisions of one repository
// share their lowest layer.
func buildRevisions() map[name][]upstream.Artifact {
	built := map[name][]upstream.Artifact{}
	for _, n := range append(slices.Clone(upstreamImages), pushedImage) {
		for i := range 3 {
			image := upstream.Image{Seed: n.repo, Layers: 1, LayerSize: 64, Files: map[string]string{"revision": fmt.Sprint(n, i)}}
			if n == baseImage {
				built[n] = append(built[n], image.Index("linux/amd64", "linux/arm64"))
			} else {
				built[n] = append(built[n], image.Build())
			}
		}
	}
	return built
}
