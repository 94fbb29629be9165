package mirror

import (
	"io"
	"io/fs"
	"os"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/chartfile"
)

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

// PackChart is [ReadChart] for a chart's folder or archive in fsys. A dependency that is another
// folder must be in fsys too.
func PackChart(fsys fs.FS, name string) ([]byte, error) { return chartfile.Open(fsys, name) }

// NeedsOf returns the dependencies that a chart's archive declares in other repositories.
func NeedsOf(cfg *config.Config, archive []byte) ([]Need, error) {
	file, err := chartfile.Read(archive)
	if err != nil {
		return nil, err
	}
	resolver := needResolver{cfg: cfg, askHelm: true}
	return resolver.resolve(file.Needs, "")
}

// NameOf returns the name of the chart in an archive, or "" if that is no chart.
func NameOf(archive []byte) string {
	file, err := chartfile.Read(archive)
	if err != nil {
		return ""
	}
	return file.Metadata.Name
}

// DefaultValues returns the values.yaml in a chart's archive, or nil.
func DefaultValues(archive []byte) ([]byte, error) { return chartfile.Values(archive) }
