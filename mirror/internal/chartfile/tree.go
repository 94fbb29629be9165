package chartfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// tree is a chart with its subcharts. Helm's loader is not used to build it,
// as that holds every file, parses all values and logs to standard error.
type tree struct {
	path    string // for people: "" at the top, else like "charts/a.tgz/charts/b/"
	depth   int
	archive []byte // the innermost archive that holds the chart, if any
	prefix  string // the chart's folder in there: "" or like "charts/b/"
	packed  *file  // the parent's file, if the chart is a nested archive

	manifests []manifest
	schema    []byte
	metadata  *chart.Metadata
	lock      *chart.Lock // the one that Helm uses, or nil
	subcharts []*tree     // in the order of their entries' names
}

func load(archive []byte) (*tree, error) {
	root := &tree{archive: archive}
	return root, root.loadArchive(new(usage))
}

func (t *tree) loadArchive(used *usage) error {
	files, err := readArchive(t.archive, used, describesChart)
	if err != nil {
		return t.inSubchart(err)
	}
	return t.loadFiles(files, used)
}

func (t *tree) loadFiles(files []*file, used *usage) error {
	entries := map[string][]*file{}
	for _, f := range files {
		name := strings.TrimPrefix(f.name, t.prefix)
		if entry, _, ok := subchartOf(name); ok {
			entries[entry] = append(entries[entry], f)
		} else if isManifest(name) {
			t.manifests = append(t.manifests, manifest{name: name, path: t.path + name, file: f, data: f.data})
		} else if name == schemaJSON {
			t.schema = f.data
		}
	}
	if err := t.loadManifests(used); err != nil {
		return err
	}
	for _, entry := range slices.Sorted(maps.Keys(entries)) {
		if err := t.loadSubchart(chartsFolder+"/"+entry, entries[entry], used); err != nil {
			return err
		}
	}
	return nil
}

func (t *tree) loadManifests(used *usage) (err error) {
	if len(t.manifests) > maxManifests {
		return t.inSubchart(errTooManyManifests)
	}
	for _, m := range t.manifests {
		if err := m.check(used); err != nil {
			return fmt.Errorf("%s: %w", m.path, err)
		}
	}
	t.metadata, err = loadMetadata(t.manifests)
	if err != nil {
		return t.inSubchart(err)
	}
	count := len(t.metadata.Dependencies)
	for _, m := range t.manifests {
		if !isLock(m.name) {
			continue
		}
		t.lock, err = parseLock(m.data)
		if err != nil {
			return fmt.Errorf("%s: %w", m.path, err)
		}
		count += len(lockEntries(t.lock))
	}
	return used.addDependencies(count)
}

func (t *tree) loadSubchart(entry string, files []*file, used *usage) error {
	sub := &tree{path: t.path + entry + "/", depth: t.depth + 1}
	t.subcharts = append(t.subcharts, sub)
	switch {
	case sub.depth > maxDepth:
		return sub.inSubchart(errTooDeep)
	case !isArchive(entry):
		sub.archive = t.archive
		sub.prefix = t.prefix + entry + "/"
		files = slices.DeleteFunc(files, func(f *file) bool { return !strings.HasPrefix(f.name, sub.prefix) })
		return sub.loadFiles(files, used)
	case files[0].name != t.prefix+entry:
		return fmt.Errorf("%s%s is a folder, which Helm takes for an archive; rename it", t.path, entry)
	default:
		sub.archive = files[0].data
		sub.packed = files[0]
		return sub.loadArchive(used)
	}
}

// inSubchart names the subchart in an error. Only the caller can name the top chart.
func (t *tree) inSubchart(err error) error {
	if t.path == "" {
		return err
	}
	return fmt.Errorf("%s: %w", strings.TrimSuffix(t.path, "/"), err)
}

// all lists the chart and its subcharts, level by level.
func (t *tree) all() []*tree {
	charts := []*tree{t}
	for i := 0; i < len(charts); i++ {
		charts = append(charts, charts[i].subcharts...)
	}
	return charts
}

// release identifies a chart. Repositories and locks disagree about a leading
// "v" in versions, so it has none.
type release struct{ name, version string }

func releaseOf(name, version string) release {
	return release{name, strings.TrimPrefix(version, "v")}
}

// vendored indexes the subcharts at any depth. The one nearest to the top wins.
func (t *tree) vendored() map[release]*tree {
	index := map[release]*tree{}
	for _, sub := range slices.Backward(t.all()[1:]) {
		index[releaseOf(sub.metadata.Name, sub.metadata.Version)] = sub
	}
	return index
}
