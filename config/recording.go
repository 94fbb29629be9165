package config

import (
	"cmp"
	"errors"
	"path/filepath"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// RecordingFormat is the version of the recordings that Atoll writes, and the newest that it reads.
const RecordingFormat = 1

// Recording is a source that lists what clients pulled in a rehearsal. Its entries are spelled
// as the config's.
//
// The file is YAML, with the version of its format under recording, and the lists charts, images,
// files and rehearsed. It holds no login, no local chart and no glob.
type Recording struct {
	// Format is 0 if the file does not say, as one that a person wrote.
	Format    int
	Charts    []Chart
	Images    []Image
	Files     []File
	Rehearsed Rehearsed
}

// Rehearsed lists what a rehearsal installed.
type Rehearsed []Install

// Install is a chart, which has no Repo if it is local, or else the image of an operator in plain manifests.
type Install struct {
	Chart
	Image naming.Image
}

// HasImage reports whether an image is listed, by its full reference.
func (r Rehearsed) HasImage(image string) bool {
	return slices.ContainsFunc(r, func(in Install) bool { return in.Image.String() == image })
}

// Has reports whether a version of a chart is listed. A local chart has the zero repo.
func (r Rehearsed) Has(repo naming.ChartRepo, name, version string) bool {
	return slices.ContainsFunc(r, func(c Install) bool { return c.Repo.ChartName(c.Name) == repo.ChartName(name) && c.Allows(version) })
}

// ParseRecording reads the text of a recording. read returns a file that it names, by
// its path from the recording's folder. A mistake is reported as an [*Error].
func ParseRecording(file string, text []byte, read func(name string) ([]byte, error)) (*Recording, error) {
	root, err := parseDocument(file, text)
	if err != nil {
		return nil, err
	}
	l := newLoader()
	l.dir = filepath.Dir(file)
	l.confined = func(path string) ([]byte, error) {
		name, _ := filepath.Rel(l.dir, path) // it fails only for an absolute path, which stays
		return read(filepath.ToSlash(cmp.Or(name, path)))
	}
	r := &Recording{}
	if err := mapping(r.decodeFormat)(root); err != nil {
		return nil, err
	}
	err = fields{
		"recording": func(value) error { return nil },
		"charts":    list(l.recorded(l.chart)),
		"images":    list(l.recorded(l.image)),
		"files":     list(l.recorded(l.plainFile)),
		"rehearsed": list(l.recorded(l.rehearsed(&r.Rehearsed))),
	}.decode(root)
	if err != nil {
		return nil, err
	}
	r.Charts = l.cfg.Charts
	r.Images = l.cfg.Images
	r.Files = l.cfg.Files
	return r, nil
}

// decodeFormat goes before the other keys, since a newer format may have unknown ones.
func (r *Recording) decodeFormat(e entry) error {
	if e.key.node.Value != "recording" {
		return nil
	}
	return scalar(&r.Format, parseRecordingFormat)(e.value)
}

func parseRecordingFormat(s string) (int, error) {
	format, err := strconv.Atoi(s)
	switch {
	case err != nil || format < 1:
		return 0, errors.New("expected the version of the file's format; write recording: 1")
	case format > RecordingFormat:
		return 0, errors.New("a newer Atoll has written this file; upgrade this one")
	}
	return format, nil
}

// recorded refuses what an entry may say only in the config.
func (l *loader) recorded(decode decoder) decoder {
	return func(v value) error {
		err := decode(v)
		switch {
		case err != nil:
			return err
		case len(l.logins) > 0:
			return v.errorf("a recording holds no login; move it to upstreams in the config")
		case len(l.cfg.LocalCharts) > 0:
			return v.errorf("a recording names no local chart; move this entry to the config")
		case len(l.cfg.ChartGlobs) > 0:
			return v.errorf("a recording names each chart in full; move this pattern to the config")
		}
		return nil
	}
}

func (l *loader) rehearsed(dst *Rehearsed) decoder {
	return func(v value) error {
		if v.node.Kind == yaml.ScalarNode {
			var in Install
			err := scalar(&in.Image, naming.ParseImage)(v)
			*dst = append(*dst, in)
			return err
		}
		var (
			chart    Chart
			versions []Chart
		)
		err := fields{
			"repo":     scalar(&chart.Repo, l.chartRepo),
			"name":     scalar(&chart.Name, parseChartName),
			"versions": versionList(&versions, v.position()),
		}.decode(v)
		if err == nil && (chart.Name == "" || versions == nil) {
			return v.errorf("an entry needs name and versions, and repo unless the chart is local")
		}
		for _, item := range versions {
			chart.Position = item.Position
			chart.Versions = item.Versions
			*dst = append(*dst, Install{Chart: chart})
		}
		return err
	}
}
