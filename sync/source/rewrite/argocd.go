package rewrite

import (
	"slices"
	"strings"
)

const (
	argoNeedsHTTP = "Argo CD asks a registry over HTTPS, and Atoll's address is plain HTTP; " +
		`give the repository a Secret with insecureOCIForceHttp: "true", as atoll setup argocd does, or use an https address`
)

// argo holds the links of Argo CD. That finds a repository's Secret and its project's permission by the URL, so all
// three must agree.
type argo struct {
	*planner
	// sources are those of applications, and secrets those of repositories.
	sources, secrets []*link
	// rules cover any number of repositories.
	rules []rule
	// unsure are URLs that may be Git's, and git holds those that are.
	unsure []*link
	git    []string
	// plainHTTP holds the Secrets that allow it.
	plainHTTP []rule
}

func (p *planner) readArgoCD() {
	a := &argo{planner: p}
	for _, o := range p.objects.of(application, applicationSet) {
		for _, source := range sourcesOf(o) {
			a.readSource(o, source)
		}
	}
	for _, o := range p.objects.of(secret) {
		a.readSecret(o)
	}
	a.decideUnsure()
	for _, o := range p.objects.of(appProject) {
		a.readProject(o)
	}
	a.spreadPins()
	for _, l := range a.sources {
		if p.needsPlainHTTP(l) && !slices.ContainsFunc(a.plainHTTP, func(r rule) bool { return a.covers(r, l) }) {
			l.needs = append(l.needs, argoNeedsHTTP)
		}
	}
}

// sourcesOf returns those of an Application, or of all the templates of an ApplicationSet.
func sourcesOf(o *object) (sources []value) {
	specs := []value{o.get("spec")}
	if o.kind == applicationSet {
		specs = templateSpecs(o)
	}
	for _, spec := range specs {
		sources = slices.Concat(sources, spec.each("source"), spec.get("sourceHydrator").each("drySource"), spec.get("sources").items())
	}
	return sources
}

// origin is what a source says of its repository, with the parameters of a generator filled in.
type origin struct {
	url                   value
	chart, path, revision string
}

func (a *argo) readSource(o *object, source value) {
	for _, url := range source.each("repoURL") {
		from := origin{
			url:      url,
			chart:    source.get("chart").String(),
			path:     source.get("path").String(),
			revision: source.get("targetRevision").String(),
		}
		for _, generated := range generate(o, from) {
			a.readOrigin(o, source, generated)
		}
	}
	for _, file := range source.get("helm", "valueFiles").items() {
		if name := file.String(); strings.HasPrefix(name, "http://") || strings.HasPrefix(name, "https://") {
			a.add(file, toValues)
		}
	}
}

func (a *argo) readOrigin(o *object, source value, from origin) {
	l := &link{value: from.url, kind: toRegistry, pinned: isDigest(from.revision)}
	l.spell(from.url.String())
	isPartial := o.isPatch || o.kind == applicationSet
	for _, other := range a.objects.versionsOf(o)[1:] {
		for _, patched := range sourcesOf(other) {
			l.pinned = l.pinned || isDigest(patched.get("targetRevision").String())
		}
	}
	namesChart := from.chart != "" && (from.path == "" || !variable.MatchString(from.chart))
	switch {
	case l.url == "":
	case strings.HasPrefix(l.url, ociScheme), namesChart && !gitForm.MatchString(l.url):
		a.addSource(l)
	case from.chart != "" || isPartial && from.path == "" && !source.get("ref").exists():
		a.decideByOthers(o, l)
	default:
		a.git = append(a.git, l.url)
	}
}

// isDigest also holds for TAG@DIGEST.
func isDigest(revision string) bool { return strings.Contains(revision, "sha256:") }

// decideByOthers is for a source that does not say what it is. If the other sources of its object and its patches agree, they do.
func (a *argo) decideByOthers(o *object, l *link) {
	var charts, paths bool
	for _, version := range a.objects.versionsOf(o) {
		for _, source := range sourcesOf(version) {
			charts = charts || source.get("chart").String() != ""
			paths = paths || source.get("path").String() != "" || source.get("ref").exists()
		}
	}
	switch {
	case isGit(l.url), paths && !charts:
		a.git = append(a.git, l.url)
	case charts && !paths:
		a.addSource(l)
	default:
		a.unsure = append(a.unsure, l)
	}
}

func (a *argo) addSource(l *link) {
	a.links = append(a.links, l)
	a.sources = append(a.sources, l)
}
