package chartfile

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

// builder reads a chart folder, and adds the dependencies that are other folders, as helm
// dependency build does.
type builder struct {
	fsys fs.FS
	used usage
	// parents holds the folders that are being built, outermost first.
	parents []string
}

// build returns a folder's chart as it stands, and its files with those that are added.
func (b *builder) build(dir string) (*tree, []*file, error) {
	if slices.Contains(b.parents, dir) {
		return nil, nil, fmt.Errorf("%s depends on itself; remove one of these dependencies", dir)
	}
	if len(b.parents) > maxDepth {
		return nil, nil, errTooDeep
	}
	b.parents = append(b.parents, dir)
	defer func() { b.parents = b.parents[:len(b.parents)-1] }()

	files, err := readFolder(b.fsys, dir, func(string) bool { return true }, &b.used)
	if err != nil {
		return nil, nil, err
	}
	root := new(tree)
	if err := root.loadFiles(files, new(usage)); err != nil {
		return nil, nil, err
	}
	added, err := b.dependencies(root, dir)
	return root, append(files, added...), err
}

func (b *builder) dependencies(parent *tree, dir string) ([]*file, error) {
	var added []*file
	seen := map[string]bool{} // a chart with two aliases is packed once
	for _, declared := range parent.metadata.Dependencies {
		location, local := localPath(repositoryOf(declared))
		if !local || parent.hasSubchart(declared.Name) {
			continue
		}
		sub, files, err := b.dependency(declared, dir, location)
		if err != nil {
			return nil, fmt.Errorf("dependency %s: %w", declared.Name, err)
		}
		folder := path.Join(chartsFolder, sub.Name+"-"+sub.Version)
		if seen[folder] {
			continue
		}
		seen[folder] = true
		for _, f := range files {
			added = append(added, &file{name: folder + "/" + f.name, data: f.data})
		}
	}
	return added, nil
}

func (b *builder) dependency(declared *chart.Dependency, dir, location string) (*chart.Metadata, []*file, error) {
	if !path.IsAbs(location) {
		location = path.Join(dir, location)
	}
	if _, anywhere := b.fsys.(localFiles); !anywhere && !fs.ValidPath(location) {
		return nil, nil, fmt.Errorf("%s is outside the source; vendor it in charts/, or move it inside", repositoryOf(declared))
	}
	sub, files, err := b.build(path.Clean(location))
	if err != nil {
		return nil, nil, err
	}
	found := sub.metadata
	if found.Name != declared.Name || !versionMatcher(declared.Version)(found.Version) {
		return nil, nil, fmt.Errorf("%s holds %s %s, and not %s %s; correct the dependency in Chart.yaml",
			location, found.Name, found.Version, declared.Name, declared.Version)
	}
	return found, files, nil
}

// localPath returns the folder that a dependency's repository names, if it names one.
func localPath(repository string) (location string, ok bool) {
	location, ok = strings.CutPrefix(repository, "file://")
	return location, ok || strings.HasPrefix(location, "./") || strings.HasPrefix(location, "../")
}
