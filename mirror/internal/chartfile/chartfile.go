package chartfile

import (
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// Chart is what a mirror must know about a chart archive.
type Chart struct {
	// Metadata is as Helm's loader gives it: merged with requirements.yaml, and validated.
	Metadata *chart.Metadata
	// Needs lists the remote dependencies of the chart and of every subchart
	// in it, each once: a chart's own as declared, then its subcharts', level by level.
	Needs []Need
	// RemoteSchemas holds "path/to/values.schema.json: URL" for each document
	// that Helm would fetch over HTTP to validate values.
	RemoteSchemas []string
}

// Read checks an archive and returns its metadata. It refuses an archive that
// is incomplete, past a limit, or holds links or paths that leave it, and one
// whose metadata Helm would refuse. It parses no values and no templates.
func Read(archive []byte) (*Chart, error) {
	root, err := load(archive)
	if err != nil {
		return nil, err
	}
	return &Chart{Metadata: root.metadata, Needs: root.needs(), RemoteSchemas: root.remoteSchemas()}, nil
}

// Vendored returns the subchart with that name and version, from any depth, as
// an archive: a nested archive byte for byte, or a folder packed as by [Pack].
// Of several, it takes the one nearest to the top.
func Vendored(archive []byte, name, version string) ([]byte, error) {
	root, err := load(archive)
	if err != nil {
		return nil, err
	}
	sub := root.vendored()[releaseOf(name, version)]
	switch {
	case sub == nil:
		return nil, fmt.Errorf("chart %s holds no subchart %s %s", root.metadata.Name, name, version)
	case sub.packed != nil:
		return sub.archive, nil
	default:
		return packSubfolder(sub)
	}
}

// Rule returns the repository that the dependency name is to have, or repository to leave it
// alone. It sees each value as [Need] spells it, and never an empty one.
type Rule func(name, repository string) string

// Rewrite passes the repository of every dependency, at every depth, through
// to. Besides those values only the digests of locks change, and a stale lock
// keeps its digest. With nothing to change, Rewrite returns archive itself.
func Rewrite(archive []byte, to Rule) (out []byte, changed bool, err error) {
	root, err := load(archive)
	if err != nil {
		return nil, false, err
	}
	changes, err := root.rewrite(to)
	if err != nil {
		return nil, false, err
	}
	if len(changes) == 0 {
		return archive, false, nil
	}
	out, err = replaceFiles(archive, changes)
	return out, err == nil, err
}

// Readme returns the README.md at the top of an archive, in any case, or nil.
func Readme(archive []byte) ([]byte, error) {
	return fileIn(archive, func(name string) bool { return strings.EqualFold(name, "README.md") })
}

// Values returns the values.yaml at the top of an archive, or nil.
func Values(archive []byte) ([]byte, error) {
	return fileIn(archive, func(name string) bool { return name == valuesYAML })
}

func fileIn(archive []byte, wanted func(name string) bool) ([]byte, error) {
	files, err := readArchive(archive, new(usage), wanted)
	for _, f := range files {
		if f.data != nil {
			return f.data, nil
		}
	}
	return nil, err
}
