package compose

import (
	"cmp"
	"maps"
	"slices"

	"github.com/compose-spec/compose-go/v2/consts"
	"github.com/compose-spec/compose-go/v2/loader"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// maxFiles bounds those of one project. A file counts each time that it is included.
const maxFiles = 1000

// project is one run of Compose. Loading it reports nothing, so it can be tried and dropped.
type project struct {
	scope *site.Scope // nil if only the files are asked for
	name  string
	// strict means that no other file is left to complete a service.
	strict   bool
	services services
	places   []place
	faults   []fault

	// tops are given as with -f. parts are all Compose files that need no reading of their own.
	tops, parts, envFiles []tree.Path
	including             []tree.Path
	parsed                map[tree.Path][]document
	included              int
}

type fault struct {
	at  site.Origin
	err error
}

// document is one of a file's.
type document struct {
	at     site.Origin
	fields map[string]*yaml.Node
}

func (d document) origin(node *yaml.Node) site.Origin {
	at := d.at
	at.Line = node.Line
	return at
}

// definitions returns the services, and the jobs, which name their images in the same way.
func (d document) definitions() map[string]*yaml.Node {
	all := fieldsOf(d.fields["jobs"])
	maps.Copy(all, fieldsOf(d.fields["services"]))
	return all
}

func newProject(s *site.Scope) *project {
	return &project{scope: s, services: services{}, parsed: map[tree.Path][]document{}}
}

func (p *project) fail(at site.Origin, err error) {
	p.faults = append(p.faults, fault{at: at, err: err})
}

// load reads files as Compose does with one -f for each.
func (p *project) load(env environment, files ...tree.Path) {
	p.tops = files
	p.parts = append(p.parts, files...)
	var documents []document
	for _, file := range files {
		documents = append(documents, p.read(site.At(file, 0), file)...)
	}
	p.including = slices.Clone(files)
	p.addTop(documents, env)
}

func (p *project) addTop(documents []document, env environment) {
	p.name = loader.NormalizeProjectName(nameOf(documents, env))
	env.vars[consts.ComposeProjectName] = cmp.Or(p.name, site.Unknown(consts.ComposeProjectName))
	for _, d := range documents {
		p.add(p.services, d, env)
	}
}

func nameOf(documents []document, env environment) (name string) {
	if env.dir.Tree != nil {
		name = env.dir.FolderName()
	}
	for _, d := range documents {
		written, _ := env.interpolate(textOf(d.fields["name"])) // no image need depend on it
		name = cmp.Or(written, name)
	}
	return cmp.Or(env.vars[consts.ComposeProjectName], name)
}

// read returns a file's documents. from is the place that names it.
func (p *project) read(from site.Origin, file tree.Path) []document {
	if documents, ok := p.parsed[file]; ok {
		return documents
	}
	text, err := file.Text()
	if err != nil {
		p.fail(from, err)
		return nil
	}
	p.parsed[file] = p.parse(text, site.At(file, 0))
	return p.parsed[file]
}

func (p *project) parse(text []byte, at site.Origin) (documents []document) {
	nodes, err := site.Documents(at.File, text)
	for _, node := range nodes {
		documents = append(documents, document{at: at, fields: fieldsOf(node)})
	}
	isEmpty := !slices.ContainsFunc(documents, func(d document) bool { return len(d.definitions()) > 0 || d.fields["include"] != nil })
	switch {
	case err != nil:
		p.fail(at, err)
	case isEmpty && len(p.parsed) == 0 && len(p.tops) <= 1: // a further file may have only networks, or nothing
		p.fail(at, problem.New("", "this Compose file has no services").Fix(`list them by name under "services:"`))
	}
	return documents
}

// add lays a document over the services so far.
func (p *project) add(to services, d document, env environment) {
	included := p.include(d, env)
	if section := d.fields["services"]; section != nil && isReplacing(section) {
		clear(to)
	}
	to.add(included)
	definitions := d.definitions()
	for _, name := range slices.Sorted(maps.Keys(definitions)) {
		layers := p.layersOf(extension{document: d, definitions: definitions, env: env, included: included}, name, 0)
		to.add(services{name: {layers: layers, at: d.origin(definitions[name]), env: env}})
	}
}

// usePart notes a file that another names. A folder's default file stays a project of its own, unless all of it is taken from elsewhere.
func (p *project) usePart(file tree.Path, whole bool) {
	beside := len(p.tops) > 0 && p.tops[0].Dir() == file.Dir()
	isPart := !slices.Contains(defaultNames, file.Base()) || whole && !beside
	if isPart && !slices.Contains(p.parts, file) {
		p.parts = append(p.parts, file)
	}
}
