package compose

import (
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// include returns the services of the projects that a document includes.
func (p *project) include(d document, env environment) services {
	all := services{}
	for _, entry := range itemsOf(d.fields["include"]) {
		included, err := p.includeOne(d.origin(entry), entry, env)
		if err != nil {
			p.fail(d.origin(entry), err)
		}
		// Of two includes that have the same service, the earlier is laid over the later.
		included.add(all)
		all = included
	}
	return all
}

func (p *project) includeOne(at site.Origin, entry *yaml.Node, outer environment) (services, error) {
	included := services{}
	fields := fieldsOf(entry)
	if entry.Kind == yaml.ScalarNode {
		fields["path"] = entry
	}
	files, err := p.locateAll(at, "its include", fields["path"], outer)
	if err != nil {
		return included, err
	}
	if err := p.checkInclude(files); err != nil {
		return included, err
	}
	env, err := p.includedEnvironment(at, fields, files[0].Dir(), outer)
	if err != nil {
		return included, err
	}
	for _, file := range files {
		p.usePart(file, true)
		p.including = append(p.including, file)
		for _, d := range p.read(at, file) {
			p.add(included, d, env)
		}
		p.including = p.including[:len(p.including)-1]
	}
	return included, nil
}

func (p *project) checkInclude(files []tree.Path) error {
	p.included += len(files)
	switch {
	case len(files) == 0:
		return problem.New("", "its include has no path").Fix("add one")
	case p.included > maxFiles:
		return problem.New("", "the project passes the limit of %d included files", maxFiles).Fix("include each file once")
	}
	for _, file := range files {
		if slices.Contains(p.including, file) {
			return problem.New("", "%s includes itself", file).Fix("remove one include of the cycle")
		}
		if _, err := file.Stat(); err != nil {
			return err
		}
	}
	return nil
}

func (p *project) includedEnvironment(at site.Origin, fields map[string]*yaml.Node, dir tree.Path, outer environment) (environment, error) {
	dirs, err := p.locateAll(at, "its project_directory", fields["project_directory"], outer)
	if err != nil {
		return environment{}, err
	}
	if len(dirs) > 0 {
		dir = dirs[0]
	}
	files := defaultEnvFiles(dir)
	if fields["env_file"] != nil {
		files, err = p.locateAll(at, "its env_file", fields["env_file"], outer)
	}
	// One that is kept out of the repository leaves its variables unset.
	files = slices.DeleteFunc(files, func(file tree.Path) bool { return file.Name == "/dev/null" || file.IsAbsent() })
	return p.withEnvFiles(environment{dir: dir, vars: outer.vars}, files), err
}

// locateAll follows one name or a list of them.
func (p *project) locateAll(at site.Origin, what string, names *yaml.Node, env environment) (files []tree.Path, err error) {
	for _, node := range itemsOf(names) {
		name, err := env.interpolate(node.Value)
		if err != nil {
			return nil, err
		}
		file, err := p.locate(at, what, name, env)
		if err != nil {
			return nil, err
		}
		if isRemote(name) && file.IsDir() {
			file = fileIn(file)
		}
		files = append(files, file)
	}
	return files, nil
}

func fileIn(dir tree.Path) tree.Path {
	if file, ok := defaultFile(dir); ok {
		return file
	}
	return dir.Join(defaultNames[0])
}
