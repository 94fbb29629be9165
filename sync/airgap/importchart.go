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
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

const (
	// plainCharts is where charts go that come as bare archives.
	plainCharts = "charts"

	// ProvenanceSuffix ends the name of the file beside a chart's archive that is imported with it.
	ProvenanceSuffix = ".prov"
)

func (j *importJob) chartItem(ctx context.Context) ([]*importItem, error) {
	archive, err := readFileAtMost(j.opts.File, store.MaxChartSize)
	if err != nil {
		return nil, err
	}
	provenance, err := readFileAtMost(j.opts.File+ProvenanceSuffix, store.MaxProvenanceSize)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("its provenance file: %w", err)
	}
	wrapped, err := j.archives.Wrap(archive, provenance)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", store.ErrNotChart, err)
	}
	for d, content := range wrapped.Parts() {
		if err := j.sink.Put(ctx, ocispec.Descriptor{Digest: d, Size: int64(len(content))}, bytes.NewReader(content)); err != nil {
			return nil, err
		}
	}
	name, version := wrapped.Metadata.Name, wrapped.Metadata.Version
	repo, tag := naming.Join(plainCharts, name), naming.Tag(version)
	if repo == plainCharts || !naming.Valid(repo) || !naming.ValidTag(tag) {
		return nil, fmt.Errorf("chart %.80q %.80q has no name that OCI allows; rename it in its Chart.yaml", name, version)
	}
	return []*importItem{{Manifest: bundle.Manifest{Repo: repo, Digest: wrapped.Digest(), Root: true, Tags: []bundle.Tag{{Name: tag}}}}}, nil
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
