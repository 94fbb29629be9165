package rewrite

import (
	"encoding/base64"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/argocd"
	"github.com/atoll/atoll/sync/source/internal/site"
)

const (
	argoGroup      = argocd.Group
	argoSecretType = "argocd.argoproj.io/secret-type"

	argoNeedsHTTP = "Argo CD asks a registry over HTTPS, and Atoll's address is plain HTTP; " +
		`give the repository a Secret with insecureOCIForceHttp: "true", as atoll setup argocd does, or use an https address`
	argoEncryptedSecret = "SOPS has encrypted this repository, so it stays; if it has charts, point it at Atoll with sops edit"
)

// argo is Argo CD's links. It finds a repository's Secret and its project's permission by the URL, so they must agree.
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
	a.settleUnsure()
	for _, o := range p.objects.of(appProject) {
		for _, entry := range o.get("spec", "sourceRepos").items() {
			a.readPermission(entry)
		}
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
		from := origin{url: url, chart: source.get("chart").String(), path: source.get("path").String(), revision: source.get("targetRevision").String()}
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
	l := &link{value: from.url, kind: toRegistry, pinned: strings.Contains(from.revision, "sha256:")}
	l.spell(from.url.String())
	isPartial := o.isPatch || o.kind == applicationSet
	for _, other := range a.objects.versionsOf(o)[1:] {
		for _, patched := range sourcesOf(other) {
			l.pinned = l.pinned || strings.Contains(patched.get("targetRevision").String(), "sha256:")
		}
	}
	switch {
	case l.url == "":
	case strings.HasPrefix(l.url, ociScheme), from.chart != "" && !isGit(l.url) && (from.path == "" || !variable.MatchString(from.chart)):
		a.addSource(l)
	case from.chart != "" || isPartial && from.path == "" && !source.get("ref").exists():
		a.decideByOthers(o, l)
	default:
		a.git = append(a.git, l.url)
	}
}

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

// readSecret follows https://argo-cd.readthedocs.io/en/stable/operator-manual/declarative-setup/#repositories.
func (a *argo) readSecret(o *object) {
	all := a.objects.versionsOf(o)
	role := all.first("metadata", "labels", argoSecretType).String()
	url, encoded := secretField(versions{o}, "url")
	kind := secretText(all, "type")
	switch {
	case role != "repository" && role != "repo-creds", !url.exists():
		return
	case site.IsEncrypted([]byte(kind)):
		a.warn(url.position(), argoEncryptedSecret)
		return
	case kind != "helm" && kind != "oci":
		a.git = append(a.git, secretText(all, "url"))
		return
	}
	l := a.add(url, toRegistry)
	l.encoded = encoded
	if !site.IsEncrypted([]byte(l.url)) {
		l.spell(secretText(all, "url"))
	}
	l.noteSettings(o.get("stringData"), argoLogins...)
	l.noteSettings(o.get("data"), argoLogins...)
	l.remedy = "put Atoll's own login here, or none"
	r := rule{link: l, isPrefix: role == "repo-creds"}
	a.secrets = append(a.secrets, l)
	a.rules = append(a.rules, r)
	if secretText(all, "insecureOCIForceHttp") == "true" {
		a.plainHTTP = append(a.plainHTTP, r)
	}
}

var argoLogins = []string{"password", "bearerToken", "tlsClientCertKey", "useAzureWorkloadIdentity", "proxy"}

func secretField(all versions, key string) (v value, encoded bool) {
	if plain := all.first("stringData", key); plain.exists() {
		return plain, false
	}
	return all.first("data", key), true
}

// secretText returns a field of a Secret in the clear, or as it stands if it is encrypted or a template.
func secretText(all versions, key string) string {
	v, encoded := secretField(all, key)
	if plain, err := base64.StdEncoding.DecodeString(v.String()); encoded && err == nil {
		return string(plain)
	}
	return v.String()
}
