package rewrite

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/sync/source/internal/helmfile"
)

const helmfileNeedsHTTP = "Helm asks a registry over HTTPS, and Atoll's address is plain HTTP; add plainHttp: true here or to helmDefaults, or use an https address"

// versionSuffix matches the :VERSION and the @DIGEST that a chart's URL may end in.
var versionSuffix = regexp.MustCompile(`^(oci://[^/]+/[^:@]*)([:@][^/]*)$`)

func (p *planner) addHelmfile(f *file) error {
	masks := []yamledit.Mask{yamledit.Unmasked, helmfile.Blank, helmfile.BlankValues}
	if strings.HasSuffix(f.name, ".gotmpl") {
		masks = masks[1:]
	}
	p.Read++
	if err := f.parse(masks...); err != nil {
		return err
	}
	p.helmfiles = append(p.helmfiles, stateOf(f.text))
	return nil
}

// helmfileState is one of the helmfiles, with what applies to it.
type helmfileState struct {
	repositories, releases, defaults []value
	// templates are its own, by their names, and inherited has those of its bases too.
	templates, inherited map[string]value
}

func stateOf(t *text) helmfileState {
	s := helmfileState{templates: map[string]value{}}
	for _, document := range t.documents() {
		for _, list := range document.each("repositories") {
			s.repositories = append(s.repositories, list.items()...)
		}
		for _, list := range document.each("releases") {
			s.releases = append(s.releases, list.items()...)
		}
		for _, template := range document.get("templates").pairs() {
			s.templates[template.Key] = value{t, template.Value}
		}
		s.defaults = append(s.defaults, document.each("helmDefaults")...)
	}
	return s
}

// turnsOn reports whether an entry turns on a switch, or leaves it to a template or to defaults that do.
func (s helmfileState) turnsOn(entry value, key string) bool {
	holders := []value{entry}
	for _, parent := range append(entry.get("inherit").items(), entry.get("inherit")) {
		holders = append(holders, s.inherited[parent.get("template").String()])
	}
	for _, holder := range holders {
		if set := holder.get(key); set.exists() {
			return set.isOn()
		}
	}
	return slices.ContainsFunc(s.defaults, func(defaults value) bool { return defaults.get(key).isOn() })
}

func (s helmfileState) pins(release value) bool {
	hasDigest := strings.Contains(release.get("chart").String()+release.get("version").String(), "@sha256:")
	return hasDigest || s.turnsOn(release, "verify") || release.get("verifyTemplate").exists()
}

// withBases gives each state the defaults and the templates of the files that have no releases, which may be its bases.
func withBases(states []helmfileState) []helmfileState {
	var based []helmfileState
	for _, s := range states {
		s.inherited = maps.Clone(s.templates)
		for _, base := range states {
			if len(base.releases) == 0 {
				s.defaults = slices.Concat(s.defaults, base.defaults)
				maps.Copy(s.inherited, base.templates)
			}
		}
		maps.Copy(s.inherited, s.templates)
		based = append(based, s)
	}
	return based
}

// readHelmfiles takes a repository's name to mean the same in all of them.
func (p *planner) readHelmfiles() {
	states := withBases(p.helmfiles)
	pinned := map[string]bool{}
	for _, s := range states {
		for _, release := range slices.AppendSeq(slices.Clone(s.releases), maps.Values(s.templates)) {
			for _, chart := range release.each("chart") {
				alias, _, _ := strings.Cut(chart.String(), "/")
				pinned[alias] = pinned[alias] || s.pins(release)
			}
			p.readRelease(s, release)
		}
	}
	for _, s := range states {
		for _, repository := range s.repositories {
			p.readRepository(s, repository, pinned[repository.get("name").String()])
		}
	}
}

func (p *planner) readRelease(s helmfileState, release value) {
	charts := release.each("chart")
	for _, dependency := range release.get("dependencies").items() {
		charts = append(charts, dependency.get("chart"))
	}
	for _, chart := range charts {
		switch {
		case helmfile.IsArchiveURL(chart.String()):
			p.add(chart, toFile)
		case strings.HasPrefix(chart.String(), ociScheme):
			l := p.add(chart, toCharts)
			if match := versionSuffix.FindStringSubmatch(l.url); match != nil {
				l.url = match[1]
				l.suffix = match[2] + l.suffix
			}
			l.pinned = s.pins(release)
			p.checkHelmfile(l, s, release)
		}
	}
}

func (p *planner) readRepository(s helmfileState, repository value, pinned bool) {
	kind := toCharts
	if repository.get("oci").isOn() {
		kind = toRegistry
	}
	for _, url := range repository.each("url") {
		if strings.HasPrefix(url.String(), "git+") { // the helm-git plugin's
			p.add(url, toGit)
			continue
		}
		l := p.add(url, kind)
		l.pinned = pinned || repository.get("verify").isOn()
		l.noteSettings(repository, "password", "registryConfig", "caFile", "certFile", "managed")
		l.remedy = "put Atoll's own login and CA here, or none"
		p.checkHelmfile(l, s, repository)
	}
}

func (p *planner) checkHelmfile(l *link, s helmfileState, entry value) {
	if p.needsPlainHTTP(l) && !s.turnsOn(entry, "plainHttp") {
		l.needs = append(l.needs, helmfileNeedsHTTP)
	}
}
