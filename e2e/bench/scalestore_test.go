package bench

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	. "github.com/atoll/atoll/e2e/harness"
	"github.com/atoll/atoll/e2e/upstream"
)

const (
	tagsPerChartVersion = 10
	imagesOfAChart      = 3
)

// gap is the two sides of an air gap. The outside has mirrored a large site, and a few single charts beside it.
type gap struct {
	outside, inside *Atoll
	// singles are the outside's configs that each select one chart, and exported those of their bundles that are yet to be imported.
	singles, exported []string
}

// newGap fills the outside with so many tags of images, and a tenth as many versions of charts. To sync them all would take
// too long. So the images are laid, and a sync fetches the charts and finds one repository of images unchanged.
func newGap(b *testing.B, tags, singles int) *gap {
	up := upstream.Start(b)
	g := &gap{outside: New(b), inside: New(b, "offline: true")}
	for i := range singles {
		g.addSingle(up, fmt.Sprint("single", i))
	}
	images := []string{"images:"}
	for i := range (tags + tagsPerRepo - 1) / tagsPerRepo {
		images = append(images, fmt.Sprintf("  - {repo: docker.io/team/app%d, tags: ^v}", i))
	}
	charts := addCharts(b, up, tags/tagsPerChartVersion)

	record := g.imageRecord(b)
	reported := make([]reportedImage, tags)
	inParallel(b, 4, tags, func(i int) error {
		repo, tag := fmt.Sprint("team/app", i/tagsPerRepo), fmt.Sprint("v", i%tagsPerRepo)
		image := tinyImage(i)
		if i < tagsPerRepo {
			up.Push(repo, tag, image)
		}
		reported[i] = reportedImage{Image: "docker.io/" + repo + ":" + tag, Digest: image.Digest()}
		return lay(g.outside.Data(), "docker.io/"+repo, tag, image, record)
	})
	g.outside.Configure(standIn(up), images[0], images[1], charts)
	g.outside.Run("sync")
	g.extendLastSync(b, reported)
	g.outside.Configure("offline: true", strings.Join(images, "\n"), charts)
	return g
}

// addCharts returns the part of a config that selects them.
func addCharts(b *testing.B, up *upstream.Server, versions int) string {
	for i := range versions {
		up.AddChart("", upstream.Chart{Name: fmt.Sprint("chart", i%chartNames), Version: fmt.Sprintf("1.%d.0", i/chartNames)}.Archive())
	}
	up.SetFile("/index.yaml", download(b, up.URL()+"/index.yaml")) // or it is rendered for each request
	config := "charts:\n"
	for i := range chartNames {
		config += fmt.Sprintf("  - {repo: https://charts.example, name: chart%d, versions: '*', images: none}\n", i)
	}
	return config
}

// reportedImage is an image in the report of a sync.
type reportedImage struct {
	Image    string        `json:"image"`
	Digest   digest.Digest `json:"digest"`
	New      bool          `json:"new"`
	Size     int64         `json:"size"`
	Fetched  int64         `json:"fetched"`
	NeededBy []string      `json:"neededBy"`
}

// extendLastSync makes the saved report list all the images, since some commands read that.
func (g *gap) extendLastSync(b *testing.B, images []reportedImage) {
	const file = "atoll-data/atoll/state/sync.json"
	saved := Decode[struct {
		Format  int                        `json:"format"`
		Content map[string]json.RawMessage `json:"content"`
	}](b, string(g.outside.Read(file)))
	synced := Decode[[]reportedImage](b, string(saved.Content["images"]))
	if len(synced) == 0 || slices.ContainsFunc(synced, func(image reportedImage) bool { return image.New }) {
		b.Fatalf("the images are not laid as a sync stores them: %+v", synced)
	}
	for i := range images {
		images[i].Size = synced[0].Size
		images[i].NeededBy = synced[0].NeededBy
	}
	saved.Content["images"], _ = json.Marshal(images) // these types cannot fail
	text, _ := json.Marshal(saved)
	g.outside.Write(file, text)
}

// addSingle syncs a chart with its images, by a config of its own.
func (g *gap) addSingle(up *upstream.Server, name string) {
	chart := upstream.Chart{Name: name, Version: "1.0.0"}
	for i := range imagesOfAChart {
		repo := fmt.Sprintf("%s/part%d", name, i)
		up.Push(repo, "1", upstream.Image{Seed: repo}.Build())
		chart.Images = append(chart.Images, "docker.io/"+repo+":1")
	}
	up.AddChart("singles", chart.Archive())
	config := fmt.Sprintf("%s\ncharts: [{repo: https://charts.example/singles, name: %s}]\n", standIn(up), name)
	file := g.outside.Write(name+".yaml", []byte(config))
	g.outside.Run("sync", "--config", file)
	g.singles = append(g.singles, file)
}

// imageRecord returns the record that a sync has written for an image.
func (g *gap) imageRecord(b *testing.B) []byte {
	files, _ := filepath.Glob(filepath.Join(g.outside.Data(), "atoll/records/docker.io/single0/part0/_manifests/*"))
	if len(files) != 1 {
		b.Fatalf("an image has the records %q, want one", files)
	}
	record, err := os.ReadFile(files[0])
	if err != nil {
		b.Fatal(err)
	}
	return record
}
