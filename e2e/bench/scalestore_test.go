package bench

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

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

// newGap fills the outside with so many tags of images, and a tenth as many versions of charts.
func newGap(b *testing.B, tags, singles int) *gap {
	up := upstream.Start(b)
	g := &gap{outside: New(b), inside: New(b, "offline: true")}
	for i := range singles {
		g.addSingle(up, fmt.Sprint("single", i))
	}
	var images, charts strings.Builder
	for i := range (tags + tagsPerRepo - 1) / tagsPerRepo {
		fmt.Fprintf(&images, "  - {repo: docker.io/team/app%d, tags: ^v}\n", i)
	}
	for i := range chartNames {
		fmt.Fprintf(&charts, "  - {repo: https://charts.example, name: chart%d, versions: '*', images: none}\n", i)
	}
	for i := range tags / tagsPerChartVersion {
		up.AddChart("", upstream.Chart{Name: fmt.Sprint("chart", i%chartNames), Version: fmt.Sprintf("1.%d.0", i/chartNames)}.Archive())
	}
	up.SetFile("/index.yaml", download(b, up.URL()+"/index.yaml")) // or it is rendered for each request

	record := g.imageRecord(b)
	inParallel(b, 4, tags, func(i int) error {
		repo, tag := fmt.Sprint("team/app", i/tagsPerRepo), fmt.Sprint("v", i%tagsPerRepo)
		image := up.Push(repo, tag, tinyImage(i))
		return lay(g.outside.Data(), "docker.io/"+repo, tag, image, record)
	})
	g.outside.Configure(standIn(up), "images:\n"+images.String(), "charts:\n"+charts.String())
	report := Decode[Report](b, g.outside.Run("sync", "--json"))
	for _, image := range report.Images {
		if image.New {
			b.Fatalf("the sync fetched %s, so it is not laid as a sync stores it", image.Image)
		}
	}
	if len(report.Images) != tags {
		b.Fatalf("the sync found %d images, want %d", len(report.Images), tags)
	}
	up.ResetTraffic()
	g.outside.Configure("offline: true", "images:\n"+images.String(), "charts:\n"+charts.String())
	return g
}

// tinyImage has a config and a layer of its own. To pack a true layer would take longer than all else.
func tinyImage(i int) upstream.Artifact {
	layer := upstream.NewBlob(ocispec.MediaTypeImageLayer, fmt.Append(nil, "layer ", i))
	config := fmt.Appendf(nil, `{"architecture":"amd64","os":"linux","rootfs":{"type":"layers","diff_ids":[%q]}}`, layer.Digest())
	return upstream.Manifest{Config: upstream.NewBlob(ocispec.MediaTypeImageConfig, config), Layers: []upstream.Blob{layer}}.Build()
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

// lay writes the files that a sync would for an image, but for its line in the audit log, in a tenth of the time.
func lay(data, repo, tag string, image upstream.Artifact, record []byte) (err error) {
	write := func(content []byte, path ...string) {
		name := filepath.Join(data, filepath.Join(path...))
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(name), 0o755), os.WriteFile(name, content, 0o644))
	}
	const blobs, repos = "docker/registry/v2/blobs/sha256", "docker/registry/v2/repositories"
	link := func(folder string, d digest.Digest) {
		write([]byte(d), repos, repo, folder, "sha256", d.Encoded(), "link")
	}
	store := func(folder string, d digest.Digest, content []byte) {
		write(content, blobs, d.Encoded()[:2], d.Encoded(), "data")
		link(folder, d)
	}
	for _, blob := range image.Blobs() {
		store("_layers", blob.Digest(), blob.Bytes())
	}
	d := image.Digest()
	store("_manifests/revisions", d, image.Bytes())
	write(record, "atoll/records", repo, "_manifests", "sha256-"+d.Encoded()+".json")
	write([]byte(d), repos, repo, "_manifests/tags", tag, "current/link")
	link("_manifests/tags/"+tag+"/index", d)
	return err
}
