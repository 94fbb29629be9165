package airgap

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/parallel"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

// parallelCharts bounds the archives of a folder that are in memory at once.
const parallelCharts = 4

// folderChart is one archive of a folder.
type folderChart struct {
	bundle.ChartFile
	item *importItem // nil if it has failed
	// served is the name of its archive at Atoll.
	served string
	// version is the same for 1.0, 1.0.0 and v1.0.0, which Helm takes for one.
	version string
}

func (c *folderChart) misnamed() bool { return path.Base(c.Path) != c.served }

// folderItems stores the charts of a folder, each under the path of the subfolder that has it, as ChartMuseum
// serves them. One that is at fault fails alone.
func (j *importJob) folderItems(ctx context.Context, subject string, folder *bundle.ChartFolder) ([]*importItem, error) {
	if name := j.folderName(); name != "" && (!naming.Valid(name) || naming.Reserved(name)) {
		return nil, problem.New(problem.Misuse, "--name: %q cannot be the path of a chart repository; give one like team/charts, with no tag", j.opts.Name)
	}
	for name, err := range folder.Unreadable {
		j.Fail(name, err)
	}
	if len(folder.Strays) > 0 {
		j.Warn(subject, fmt.Errorf("left out, as neither a chart's .tgz nor the .prov file of one: %s", problem.List(folder.Strays)))
	}
	var charts []*folderChart
	var total int64
	for _, file := range folder.Archives {
		charts = append(charts, &folderChart{ChartFile: file})
		total += file.Size
	}
	var done atomic.Int64
	defer j.EndProgress(subject)
	err := parallel.Try(ctx, parallelCharts, charts, func(ctx context.Context, c *folderChart) error {
		j.Fetching(subject, done.Add(c.Size), total)
		return j.storeChart(ctx, c)
	})
	return j.distinctItems(charts), err
}

func (j *importJob) folderName() string { return strings.Trim(j.opts.Name, "/") }

// storeChart stores one archive of a folder. It reports the archive's own faults, and returns only the store's
// errors.
func (j *importJob) storeChart(ctx context.Context, c *folderChart) error {
	chart, err := j.readChart(filepath.Join(j.opts.File, c.Path), c.Provenance)
	if err == nil && !provenanceMatches(chart) {
		j.Warn(c.Path+ProvenanceSuffix, errors.New("it is left out, since it does not hold that archive's sum; sign the chart again"))
		chart, err = j.readChart(filepath.Join(j.opts.File, c.Path), false)
	}
	var folder string
	if err == nil {
		folder, err = j.servedFolder(path.Dir(c.Path))
	}
	if err == nil {
		c.item, err = chartItemIn(folder, chart)
	}
	if err != nil {
		j.Fail(c.Path, err)
		return nil
	}
	c.served = chart.Metadata.Name + "-" + chart.Metadata.Version + ".tgz"
	c.version = semver.MustParse(chart.Metadata.Version).String() // Helm has checked it
	return j.putParts(ctx, chart)
}

// provenanceMatches is false if a chart's .prov file is for other bytes. ChartMuseum leaves such a file behind when
// it overwrites a chart.
func provenanceMatches(chart *mirror.Artifact) bool {
	content, archive := chart.Provenance()
	if content == nil {
		return true
	}
	provenance, err := signature.ParseProvenance(content)
	return err == nil && provenance.Covers(archive)
}

// warnIfUnsigned warns where the stored copy of the same archive stays, and lacks the folder's .prov file.
func (j *importJob) warnIfUnsigned(ctx context.Context, source *fileSource, it *importItem, subject string) {
	brought, err := fileRepository{source, it.Repo}.Manifest(ctx, it.Digest)
	stored, storedErr := j.store.Manifests.Get(ctx, it.Repo, it.outcome.Digest)
	if cmp.Or(err, storedErr) == nil && brought.ChartProvenance().Digest != "" && stored.ChartProvenance().Digest == "" {
		j.Warn(subject, problem.New("", "it is stored already with no .prov file, and stays so").
			Fix("upload that to /api/%s/prov", path.Dir(it.Repo)))
	}
}

// servedFolder returns the chart repository at Atoll for a subfolder, which is "." for the top.
func (j *importJob) servedFolder(subfolder string) (string, error) {
	asked := path.Join(j.folderName(), subfolder)
	if asked == "." {
		return naming.PlainCharts, nil
	}
	folder := naming.Folder(asked)
	if !naming.Valid(folder) || naming.Reserved(folder) {
		return "", problem.New("", "Atoll cannot serve charts under /%s", asked).
			Fix("rename its folder, or put a path in front with --name PATH")
	}
	return folder, j.archives.Config().CheckPushable(folder)
}

// distinctItems takes one archive for each version, and of several the one that is named after it.
func (j *importJob) distinctItems(charts []*folderChart) (items []*importItem) {
	version := func(c *folderChart) repoTag { return repoTag{c.item.Repo, c.version} }
	chosen := map[repoTag]*folderChart{}
	for _, misnamed := range []bool{false, true} {
		for _, c := range charts {
			if c.item == nil || c.misnamed() != misnamed {
				continue
			}
			first := cmp.Or(chosen[version(c)], c)
			chosen[version(c)] = first
			switch {
			case first == c:
				items = append(items, c.item)
			case first.item.Digest != c.item.Digest:
				j.Warn(c.Path, fmt.Errorf("it is left out, since %s is the same version of the same chart", first.Path))
				continue
			}
			if misnamed {
				j.Warn(c.Path, fmt.Errorf("it is served only as %s, after its Chart.yaml", c.served))
			}
		}
	}
	return items
}
