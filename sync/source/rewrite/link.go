package rewrite

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/sync/source/internal/site"
)

// link is a URL in a file, which stands in its value between prefix and suffix.
type link struct {
	value
	prefix, url, suffix string
	kind                linkKind
	// encoded means that the value is in base64.
	encoded bool
	// pinned means that a digest or a signature is checked, which only the upstream's own bytes pass.
	pinned bool

	// needs says what else its tool lacks to reach Atoll.
	needs []string
	// settings are the keys beside it that are meant for the upstream, and remedy says what to do with them.
	settings []string
	remedy   string
}

// linkKind says what a link leads to.
type linkKind int

const (
	toCharts   linkKind = iota // a chart repository, a chart or an artifact, by a URL with a scheme
	toRegistry                 // the same, where a URL with no scheme means a registry
	toFile
	toGit
	toFileOrGit
	toValues // a file that may hold secrets, which a sync stores only if the config lists it
)

// variable matches the start of one of Flux's, or of an action of any template.
var variable = regexp.MustCompile(`\$|\{[{%]|<<`)

// No message repeats the URL, which may hold a login or a token.
var errVariable = errors.New("this URL has a variable or a template in it, so it stays; give that a value which leads to Atoll, or write the URL out")

// add notes the link that a value is. It returns one that is never changed if the value is empty.
func (p *planner) add(v value, kind linkKind) *link {
	l := &link{value: v, kind: kind}
	l.spell(v.String())
	if l.url != "" {
		p.links = append(p.links, l)
	}
	return l
}

// spell sets the URL from the text of a value.
func (l *link) spell(text string) {
	l.url = strings.TrimSpace(text)
	l.prefix, l.suffix, _ = strings.Cut(text, l.url)
}

// isOCI reports whether the link leads into a registry.
func (l *link) isOCI() bool { return strings.HasPrefix(l.url, ociScheme) || l.isBare() }

func (l *link) isBare() bool { return l.kind == toRegistry && !strings.Contains(l.url, "://") }

// noteSettings keeps those of keys that mapping has.
func (l *link) noteSettings(mapping value, keys ...string) {
	for _, key := range keys {
		if mapping.get(key).exists() {
			l.settings = append(l.settings, key)
		}
	}
}

// shareAnchors pins all the links that are one node, as merge keys make them, if any is pinned.
func (p *planner) shareAnchors() {
	pinned := map[*yaml.Node]bool{}
	for _, l := range p.links {
		pinned[l.node] = pinned[l.node] || l.pinned
	}
	for _, l := range p.links {
		l.pinned = pinned[l.node]
	}
}

// repoint changes a link, or says why it stays.
func (p *planner) repoint(l *link) {
	url, err := p.urlFor(l)
	if err == nil && url != l.url {
		err = l.in.file.locked
	}
	if err != nil {
		p.warn(l.position(), "%v", err)
		return
	}
	for _, need := range l.needs {
		p.warn(l.position(), "%s", need)
	}
	if url != l.url {
		l.set(url)
	}
}

func (p *planner) urlFor(l *link) (string, error) {
	switch {
	case site.IsEncrypted([]byte(l.url)):
		return "", errEncrypted
	case l.kind == toCharts || l.kind == toRegistry:
		return p.repositoryURL(l)
	default:
		return p.fileURL(l)
	}
}

func (l *link) set(url string) {
	text := l.prefix + url + l.suffix
	if l.encoded {
		text = base64.StdEncoding.EncodeToString([]byte(text))
	}
	l.in.changes[l.node] = text
}
