package helmfile

import (
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// maxFiles bounds the helmfiles and bases that one leads to. Each counts once for each environment.
const maxFiles = 10_000

const maxEnvironments = 200

// reader loads a helmfile and all that it lists. Only [reader.report] tells the site of them.
type reader struct {
	scope  *site.Scope // nil if only the files are asked for
	loaded []*helmfile
	// helmfiles are all that were opened, with the bases, and chain those that are being read.
	helmfiles, chain []tree.Path
	// templated holds the files that have been reported as templates.
	templated map[string]bool
}

// source is a helmfile's text.
type source struct {
	text []byte
	at   site.Origin
	// dir is where its paths start. It may be zero.
	dir tree.Path
}

func newReader(s *site.Scope) *reader { return &reader{scope: s, templated: map[string]bool{}} }

func (r *reader) vars() map[string]string {
	if r.scope == nil {
		return nil
	}
	return r.scope.Vars()
}

func (r *reader) unresolved(at site.Origin, err error) {
	if r.scope != nil {
		r.scope.Unresolved(at, err)
	}
}

// enter calls read with the text of a file that from names.
func (r *reader) enter(from site.Origin, file tree.Path, read func(source)) {
	text, err := r.open(file)
	if err != nil {
		r.unresolved(from, err)
		return
	}
	r.chain = append(r.chain, file)
	read(source{text: text, at: site.At(file, 0), dir: file.Dir()})
	r.chain = r.chain[:len(r.chain)-1]
}

func (r *reader) open(file tree.Path) ([]byte, error) {
	switch {
	case slices.Contains(r.chain, file):
		return nil, problem.New("", "%s lists itself", file).Fix("remove one entry of the cycle")
	case len(r.helmfiles) >= maxFiles:
		return nil, problem.New("", "it passes the limit of %d helmfiles", maxFiles).Fix("list each once")
	}
	r.helmfiles = append(r.helmfiles, file)
	return file.Text()
}

func (r *reader) readFile(from site.Origin, file tree.Path, env environment) {
	r.enter(from, file, func(src source) { r.readSource(src, env) })
}

// readSource reads a helmfile in the environment that is chosen, or else in each of its own, since any may be installed.
func (r *reader) readSource(src source, env environment) {
	if isBuildOutput(src.text) {
		r.readBuildOutput(src)
		return
	}
	h := r.load(src, env)
	names := slices.Sorted(maps.Keys(h.Environments))
	if env.name != "" || len(names) == 0 {
		r.keep(h)
		return
	}
	if len(names) > maxEnvironments {
		r.unresolved(src.at, problem.New("", "it passes the limit of %d environments", maxEnvironments).Fix("%s", execRemedy))
		return
	}
	for _, name := range names {
		env.name = name
		r.keep(r.load(src, env))
	}
}

func (r *reader) keep(h *helmfile) {
	r.loaded = append(r.loaded, h)
	for _, sub := range h.Helmfiles {
		env := h.environmentFor(sub)
		for _, file := range h.filesOf(sub.Path, h.MissingFileHandler) {
			// A glob may match the file that has it.
			if file != h.at.Path || !strings.Contains(sub.Path.node.Value, "*") {
				r.readPath(sub.Path.at, file, env)
			}
		}
	}
}

// readPath takes a folder too, as helmfile does.
func (r *reader) readPath(from site.Origin, path tree.Path, env environment) {
	if !path.IsDir() {
		r.readFile(from, path, env)
		return
	}
	entries, err := path.List()
	if err != nil {
		r.unresolved(from, err)
	}
	for _, entry := range entries {
		if yamlName.MatchString(entry.Name()) {
			r.readFile(from, path.Join(entry.Name()), env)
		}
	}
}

func (r *reader) report() {
	for _, file := range r.helmfiles {
		file.Use()
	}
	for _, h := range r.loaded {
		h.report()
	}
}

const execRemedy = "put {exec: [helmfile, build, --embed-values]} under sources, with -f and -e as you run it"

// reportTemplated lists a file as unresolved because of its templates, once for each file.
func (r *reader) reportTemplated(at site.Origin) {
	if !r.templated[at.File] {
		r.templated[at.File] = true
		r.unresolved(at, problem.New("", "it has templates, which Atoll does not run, so it may need more than is listed").
			Fix("%s, and add this file to skip", execRemedy))
	}
}
