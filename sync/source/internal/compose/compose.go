package compose

import (
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Read reports the images of the project that a file is, or is a part of.
func Read(s *site.Scope, file tree.Path) {
	if s.Excuses(site.At(file, 0)) {
		return
	}
	p := open(s, file)
	base, hasBase := defaultFile(file.Dir())
	if hasBase && !slices.Contains(p.tops, base) && p.needsBase() {
		onTop := newProject(s)
		onTop.load(onTop.environment(file.Dir()), base, file)
		onTop.report()
		p = open(s, base)
	}
	p.report()
}

// ReadText is [Read] for what a command printed. Paths start at dir, which may be zero.
func ReadText(s *site.Scope, text []byte, at site.Origin, dir tree.Path) {
	p := newProject(s)
	p.strict = true
	p.addTop(p.parse(text, at), p.environment(dir))
	p.report()
}

// Uses returns the other Compose files that [Read] takes as parts of a file's project.
func Uses(file tree.Path) []tree.Path {
	p := open(nil, file)
	return slices.DeleteFunc(p.parts, func(part tree.Path) bool { return part == file })
}

// open loads a file as Compose would in its folder: with the others in COMPOSE_FILE, or else with its override.
func open(s *site.Scope, file tree.Path) *project {
	p := newProject(s)
	env := p.environment(file.Dir())
	base, _ := defaultFile(file.Dir())
	listed := env.listedFiles()
	switch {
	case slices.Contains(listed, file), file == base && len(listed) > 0:
		env.dir = listed[0].Dir()
		p.strict = true
		p.load(env, listed...)
	case file == base:
		p.strict = !hasVariants(base)
		p.load(env, withOverride(base)...)
	default:
		p.load(env, file)
	}
	return p
}

func (p *project) report() {
	for _, file := range slices.Concat(p.parts, p.envFiles) {
		file.Use()
	}
	services := p.merge()
	built := p.builtImages(services)
	for _, service := range services {
		reporter{project: p, merged: service, built: built}.report()
	}
	for _, fault := range p.faults {
		p.scope.Unresolved(fault.at, fault.err)
	}
}

// needsBase reports whether a service lacks what only another file can give it.
func (p *project) needsBase() bool {
	return slices.ContainsFunc(p.merge(), func(s merged) bool {
		return s.isIncomplete() || s.Build != nil && s.Build.Context == "" && s.Build.DockerfileInline == ""
	})
}

// isLoneOverride reports whether the project is only an override, such as a sample, whose paths start in another folder.
func (p *project) isLoneOverride() bool {
	return len(p.tops) == 1 && slices.Contains(overrideNames, p.tops[0].Base())
}

func errUnset(what, text string) error {
	return problem.New("", "%s %s needs a variable that is not set", what, site.Readable(text)).
		Fix("set it in .env, or give it under the source's vars")
}
