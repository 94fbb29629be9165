package airgap

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// ProvenanceSuffix ends the name of the file beside a chart's archive that is imported with it.
const ProvenanceSuffix = bundle.ProvenanceSuffix

func (j *importJob) chartItem(ctx context.Context) ([]*importItem, error) {
	chart, err := j.readChart(j.opts.File, true)
	if err != nil {
		return nil, err
	}
	item, err := chartItemIn(naming.PlainCharts, chart)
	if err != nil {
		return nil, err
	}
	return []*importItem{item}, j.putParts(ctx, chart)
}

// readChart checks an archive. With withProvenance it takes the .prov file beside it, if there is one.
func (j *importJob) readChart(file string, withProvenance bool) (*mirror.Artifact, error) {
	archive, err := readFileAtMost(file, store.MaxChartSize)
	if err != nil {
		return nil, err
	}
	var provenance []byte
	if withProvenance {
		provenance, err = readFileAtMost(file+ProvenanceSuffix, store.MaxProvenanceSize)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its provenance file: %w", err)
	}
	chart, err := j.archives.Wrap(archive, provenance)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	return chart, nil
}

func chartItemIn(folder string, chart *mirror.Artifact) (*importItem, error) {
	repo, tag, err := naming.ChartIn(folder, chart.Metadata.Name, chart.Metadata.Version)
	if err != nil {
		return nil, err
	}
	return &importItem{Manifest: bundle.Manifest{
		Repo:   repo,
		Digest: chart.Digest(),
		Root:   true,
		Tags:   []bundle.Tag{{Name: tag}},
	}}, nil
}

func (j *importJob) putParts(ctx context.Context, chart *mirror.Artifact) error {
	for d, content := range chart.Parts() {
		if err := j.sink.Put(ctx, ocispec.Descriptor{Digest: d, Size: int64(len(content))}, bytes.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

func readFileAtMost(name string, limit int64) ([]byte, error) {
	if info, err := os.Stat(name); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, fmt.Errorf("it is larger than the limit of %d MiB", limit>>20)
	}
	return content, err
}
