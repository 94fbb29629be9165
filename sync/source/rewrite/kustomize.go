package rewrite

import (
	"crypto/rand"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
)

const (
	kustomizeNeedsHTTPS = "kustomize pulls an oci:// chart only over HTTPS, and Atoll's address is plain HTTP; use an https address whose CA the system trusts"
	kustomizeHasNoLogin = "Atoll needs a login, which kustomize sends only for an oci:// chart; write oci:// for a chart, and commit a file"
)

func (p *planner) addKustomization(name string) error {
	p.Read++
	f, err := p.open(name)
	if err != nil {
		return err
	}
	if err := f.parse(yamledit.Unmasked); err != nil {
		return err
	}
	files, err := remoteFiles(f.text)
	if err != nil {
		return err
	}
	for _, l := range files {
		p.checkKustomizeLogin(l)
	}
	p.links = append(p.links, files...)
	for _, k := range f.documents() {
		for _, chart := range k.get("helmCharts").items() {
			p.addInflated(chart.get("repo"))
		}
		for _, chart := range k.get("helmChartInflationGenerator").items() {
			p.addInflated(chart.get("chartRepoUrl"))
		}
		p.addPatches(k, path.Dir(name))
	}
	return nil
}

// addInflated notes the repository of a chart that kustomize renders.
func (p *planner) addInflated(repo value) {
	l := p.add(repo, toCharts)
	if p.needsPlainHTTP(l) {
		l.needs = append(l.needs, kustomizeNeedsHTTPS)
	}
	p.checkKustomizeLogin(l)
}

func (p *planner) checkKustomizeLogin(l *link) {
	if p.cfg.Auth == nil || l.isOCI() {
		return
	}
	// A chart repository's index stands for all its charts.
	url := l.url
	if l.kind == toCharts {
		url = strings.TrimSuffix(url, "/") + "/index.yaml"
	}
	if file, _ := naming.ParseFile(url); !auth.Anonymous(p.cfg).MayPull(file.Stored()) {
		l.needs = append(l.needs, kustomizeHasNoLogin)
	}
}

// remoteFiles returns the URLs that a build would load. To tell them from one in an
// annotation, it puts a mark in the place of each, and asks which marks the kustomization names.
func remoteFiles(t *text) ([]*link, error) {
	var links []*link
	marks := map[*yaml.Node]string{}
	stem := rand.Text()
	yamledit.Walk(t.doc.Root, func(node *yaml.Node) {
		if l, ok := remoteIn(value{t, node}); ok {
			marks[node] = stem + strconv.Itoa(len(links))
			links = append(links, l)
		}
	})
	if len(links) == 0 {
		return nil, nil
	}
	marked, ok := t.doc.Replace(marks)
	if !ok {
		return nil, errEntangled
	}
	manifests, values, err := kustomize.Names(marked)
	var loaded []*link
	for _, l := range links {
		isValues := slices.Contains(values, marks[l.node])
		if isValues {
			l.kind = toValues
		}
		if isValues || slices.Contains(manifests, marks[l.node]) {
			loaded = append(loaded, l)
		}
	}
	return loaded, err
}

func remoteIn(v value) (*link, bool) {
	l := &link{value: v, url: v.String(), kind: toFile}
	if key, file, ok := strings.Cut(l.url, "="); ok && !strings.ContainsAny(key, "/:") { // a generator's KEY=FILE
		l.prefix = key + "="
		l.url = file
	}
	file, git := kustomize.Remote(l.url)
	switch {
	case file && git:
		l.kind = toFileOrGit
	case git:
		l.kind = toGit
	}
	return l, (file || git) && !strings.Contains(l.url, "\n")
}
