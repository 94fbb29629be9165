package helmfile

import (
	"bytes"
	"cmp"
	"errors"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// helmfile is one helmfile with its bases, in one environment.
type helmfile struct {
	*reader
	source
	state
	env environment
	// values are what templates see: the defaults, with those of the chosen environment on top.
	values, defaults, chosen map[string]any
	// hidesKeys means that a template may write keys which cannot be seen.
	hidesKeys bool
	// isBuilt means that helmfile has run the templates.
	isBuilt bool
	// release has the fields of the one that is being added.
	release map[string]string
	faults  []fault
}

type fault struct {
	at  site.Origin
	err error
}

// fail keeps a fault until the helmfile is reported, since it may be loaded only to learn its environments.
func (h *helmfile) fail(at site.Origin, err error) {
	h.faults = append(h.faults, fault{at: at, err: err})
}

// errTemplated marks a fault that [reader.reportTemplated] is to report.
var errTemplated = problem.New("", "it has templates")

func (r *reader) load(src source, env environment) *helmfile {
	h := &helmfile{reader: r, source: src, env: env}
	h.loadValues(state{})
	h.state = h.loadState(src)
	if len(bytes.TrimSpace(src.text)) == 0 {
		h.fail(src.at, problem.New("", "this helmfile is empty").Fix("add its releases, or remove it"))
	}
	return h
}

// loadState reads one part after the other, since a part's templates see the values of those before it.
func (h *helmfile) loadState(src source) (all state) {
	for _, part := range split(src) {
		for _, document := range h.parse(part) {
			st := h.withBases(h.decode(document, src.at))
			h.loadValues(st)
			all.replace(st)
		}
	}
	return all
}

func (h *helmfile) decode(document *yaml.Node, file site.Origin) state {
	st, err := decodeState(document, file)
	if err != nil {
		file.Line = document.Line
		h.fail(file, err)
	}
	return st
}

// withBases lays st over its bases, whose paths start where the helmfile's own do.
func (h *helmfile) withBases(st state) state {
	var all state
	for _, base := range nonNull(st.Bases) {
		for _, file := range h.filesOf(base, "") {
			h.enter(base.at, file, func(src source) { extend(&all, h.loadState(src)) })
		}
	}
	extend(&all, st)
	return all
}

var (
	buildMark  = regexp.MustCompile(`(?m)^renderedvalues:`)
	sourceMark = regexp.MustCompile(`(?m)^#  Source: (.+)$`)
)

func isBuildOutput(text []byte) bool { return buildMark.Match(text) }

// readBuildOutput takes each document for a helmfile of its own. Those that it lists are printed too.
func (r *reader) readBuildOutput(src source) {
	for _, part := range split(src) {
		h := &helmfile{reader: r, source: src, isBuilt: true}
		if match := sourceMark.FindSubmatch(part.text); match != nil && src.dir.Tree != nil {
			h.dir = src.dir.Resolve(string(match[1])).Dir()
		}
		documents, err := part.documents()
		if err != nil {
			h.fail(src.at, err)
		}
		for _, document := range documents {
			h.replace(h.decode(document, src.at))
		}
		h.values = h.mergeValues(nil, []*entry{h.RenderedValues}, "")
		r.loaded = append(r.loaded, h)
	}
}

func (h *helmfile) report() {
	locked := h.readLock()
	for _, e := range nonNull(h.Releases) {
		h.addRelease(e, locked)
	}
	for _, fault := range h.faults {
		if errors.Is(fault.err, errTemplated) {
			h.reportTemplated(fault.at)
		} else {
			h.unresolved(fault.at, fault.err)
		}
	}
}

// environment is what a helmfile is given by the one that lists it.
type environment struct {
	// name is "" until a helmfile has environments.
	name string
	// overrides outrank the helmfile's own values, and those outrank inherited.
	overrides, inherited map[string]any
	repositories         []repository
}

func (e environment) nameOrDefault() string { return cmp.Or(e.name, "default") }

func (h *helmfile) environmentFor(sub *subHelmfile) environment {
	env := environment{name: h.env.name, overrides: h.mergeValues(nil, sub.Values, h.MissingFileHandler)}
	if slices.Contains(sub.Inherits, "environments") {
		env.inherited = h.values
	}
	if slices.Contains(sub.Inherits, "repositories") {
		env.repositories = slices.Concat(h.env.repositories, h.Repositories)
	}
	return env
}

// loadValues adds those of a part. An environment's outrank the defaults, whichever part has them.
func (h *helmfile) loadValues(st state) {
	spec := st.Environments[h.env.nameOrDefault()]
	h.defaults = h.mergeValues(h.defaults, st.Values, "")
	h.chosen = h.mergeValues(h.chosen, spec.Values, spec.MissingFileHandler)
	h.chosen = merge(h.chosen, h.secretValues(spec.Secrets))
	h.values = merge(h.env.inherited, h.defaults, h.chosen, h.env.overrides)
}
