package rewrite

import (
	"crypto/rand"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
)

var kustomizations = tool{
	reads: func(name string) bool { return slices.Contains(konfig.RecognizedKustomizationFileNames(), name) },
	links: kustomizeLinks,
}

// kustomizeLinks returns the URLs that a build would load. To tell them from one in an
// annotation, it puts a mark in the place of each, and asks which marks the kustomization names.
func kustomizeLinks(doc *yamledit.Document) ([]link, error) {
	var links []link
	marks := map[*yaml.Node]string{}
	stem := rand.Text()
	yamledit.Walk(doc.Root, func(node *yaml.Node) {
		if l, ok := remoteIn(node); ok {
			marks[node] = stem + strconv.Itoa(len(links))
			links = append(links, l)
		}
	})
	if len(links) == 0 {
		return nil, nil
	}
	marked, ok := doc.Replace(marks)
	if !ok {
		return nil, errEntangled
	}
	manifests, values, err := kustomize.Names(marked)
	var loaded []link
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

func remoteIn(node *yaml.Node) (link, bool) {
	l := link{node: node, url: yamledit.Follow(node).Value}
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
