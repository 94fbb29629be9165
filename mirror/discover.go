package mirror

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/discover"
	"github.com/atoll/atoll/mirror/internal/filecache"
)

// Kind says how surely a chart needs an image.
type Kind string

// The kinds, strongest first.
const (
	KindPod        Kind = Kind(discover.Pod)        // a rendered pod names it
	KindReferenced Kind = Kind(discover.Referenced) // it stands elsewhere in the rendered output
	KindOptional   Kind = Kind(discover.Optional)   // it stands only in values or annotations
)

// Rendering is what decides a chart's images, besides the chart.
type Rendering struct {
	// Values are YAML documents, merged in order as helm -f does.
	Values      [][]byte `json:"values,omitempty"`
	KubeVersion string   `json:"kubeVersion,omitempty"`
}

// FoundImage is an image that a chart needs, and where that shows.
type FoundImage struct {
	Image string `json:"image"`
	Kind  Kind   `json:"kind"`
	From  string `json:"from"`
}

// Discovery is what rendering a chart showed.
type Discovery struct {
	Images   []FoundImage `json:"images"`
	Warnings []string     `json:"warnings,omitempty"`
}

// ReadChart returns the archive of a local chart, which may be a folder.
func ReadChart(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return chartfile.Pack(path)
	}
	archive, err := io.ReadAll(io.LimitReader(file, chartfile.MaxSize+1))
	if err != nil {
		return nil, err
	}
	_, err = chartfile.Read(archive)
	return archive, err
}

// Discover renders a chart's archive, and returns the images that it needs. The render runs in
// a child process, which is this same program: importing the package is enough to make it serve as one.
func Discover(ctx context.Context, archive []byte, r Rendering) (Discovery, error) {
	return discoverWith(ctx, archive, discover.Inputs{Values: r.Values, KubeVersion: r.KubeVersion})
}

func discoverWith(ctx context.Context, archive []byte, inputs discover.Inputs) (Discovery, error) {
	result, err := discover.Images(ctx, archive, inputs)
	found := Discovery{Images: []FoundImage{}, Warnings: result.Warnings}
	for _, image := range result.Images {
		found.Images = append(found.Images, FoundImage{Image: image.Image, Kind: Kind(image.Kind), From: image.From})
	}
	return found, err
}

// Discover is the package's Discover for a chart of the session, and remembers its
// results. subcharts stand in for the dependencies that the chart does not vendor.
func (s *Session) Discover(ctx context.Context, c *Chart, r Rendering, subcharts []*Chart) (found Discovery, err error) {
	inputs := discover.Inputs{Values: r.Values, KubeVersion: r.KubeVersion}
	cache, key := filecache.Dir[Discovery](filepath.Join(s.store.CacheDir(), "images")), discover.Key(c.Digest, inputs).String()
	for _, subchart := range subcharts {
		key += " " + subchart.Digest.String()
	}
	if found, entry := cache.Open(key); entry != nil {
		return found, entry.Close()
	}

	if err := s.renderRoom.Acquire(ctx, 1); err != nil {
		return found, err
	}
	defer s.renderRoom.Release(1)
	archive, err := s.archive(ctx, c)
	if err != nil {
		return found, err
	}
	size := c.Size
	for _, subchart := range subcharts {
		if size += subchart.Size; size > chartfile.MaxSize {
			return found, fmt.Errorf("with its dependencies it is larger than the limit of %d MiB", chartfile.MaxSize>>20)
		}
		content, err := s.archive(ctx, subchart)
		if err != nil {
			return found, err
		}
		inputs.Subcharts = append(inputs.Subcharts, content)
	}
	if found, err = discoverWith(ctx, archive, inputs); err == nil && s.mode == Fetch {
		cache.Create(key, found).Close(true)
	}
	return found, err
}
