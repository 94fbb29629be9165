package view

import (
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// pasted holds the names and digests in a search, which may be a whole message of a kubelet, containerd, Docker or Helm.
type pasted struct {
	// digests are hexadecimal, and may be cut short.
	digests    []string
	references []reference
	// words are all its parts, of which any may be a chart's version.
	words []string
}

// reference is a name as somebody has spelled it.
type reference struct {
	name, tag, digest string
}

// sentenceWords is how many words make a search a message. Only there does a plain word count as a
// name though others match nothing, as in: chart "web" version "9.0.0" not found.
const sentenceWords = 4

var (
	// registryURL is a request to a registry. containerd adds the upstream's host when it asks a mirror.
	registryURL = regexp.MustCompile(`/v2/(\S+?)/(?:manifests|blobs|referrers|tags)/([\w.:-]+)(?:\?ns=([\w.:%-]*\w))?`)
	tokenScope  = regexp.MustCompile(`^repository:(.+):pull$`)

	// Docker and crictl print 12 and 13 digits with no algorithm. cosign's tags have a dash after it.
	anyDigest = regexp.MustCompile(`(?i)sha(?:256|512)[:-]([0-9a-f]{4,})|^([0-9a-f]{12,})$`)

	// chartWithVersion is an archive's name, or a chart as helm list prints it.
	chartWithVersion = regexp.MustCompile(`^(.+?)-(v?\d+\.\d+\.\d+[^/]*?)(?:\.tgz(?:\.prov)?)?$`)
)

func parsePasted(text string) (p pasted) {
	text = registryURL.ReplaceAllStringFunc(text, referenceInURL)
	words := strings.FieldsFunc(text, func(r rune) bool {
		return unicode.IsSpace(r) || strings.ContainsRune("\"'`“”‘’\\,;()[]{}<>|=&?", r)
	})
	var plain []reference
	for _, word := range words {
		if unescaped, err := url.PathUnescape(word); err == nil {
			word = unescaped
		}
		word = tokenScope.ReplaceAllString(strings.TrimRight(word, ".:!…"), "$1")
		p.words = append(p.words, word)
		if match := anyDigest.FindStringSubmatch(word); match != nil {
			p.digests = append(p.digests, strings.ToLower(match[1]+match[2]))
		}
		if _, rest, hasScheme := strings.Cut(word, "://"); hasScheme {
			word = rest
		}
		if match := chartWithVersion.FindStringSubmatch(word); match != nil && !strings.Contains(path.Base(match[1]), ":") {
			p.references = append(p.references, reference{name: match[1], tag: match[2]})
		}
		if strings.ContainsAny(word, "/:@") {
			p.references = append(p.references, parseReference(word))
		} else if len(words) >= sentenceWords {
			plain = append(plain, reference{name: word})
		}
	}
	p.references = append(p.references, plain...)
	return p
}

func referenceInURL(address string) string {
	parts := registryURL.FindStringSubmatch(address)
	name := path.Join(parts[3], parts[1])
	switch target := strings.TrimRight(parts[2], ".:"); {
	case naming.IsDigest(target):
		name += "@" + target
	case !strings.Contains(address, "/tags/list"):
		name += ":" + target
	}
	return " " + name + " "
}

func parseReference(word string) (ref reference) {
	ref.name, ref.digest, _ = strings.Cut(word, "@")
	if colon := strings.LastIndexByte(ref.name, ':'); colon > strings.LastIndexByte(ref.name, '/') {
		ref.tag = ref.name[colon+1:]
		ref.name = ref.name[:colon]
	}
	return ref
}

// hasDigest reports whether d begins with one of the search's.
func (p pasted) hasDigest(d digest.Digest) bool {
	_, hex, _ := strings.Cut(d.String(), ":")
	return slices.ContainsFunc(p.digests, func(start string) bool { return strings.HasPrefix(hex, start) })
}

// named returns the references that stand for each of repos, which are sorted. With byLastPart, a name that leads
// nowhere stands for all that end as it does: Helm puts the user's own word for a repository in front of a chart.
func (p pasted) named(cfg *config.Config, repos []store.Repository, byLastPart bool) map[string][]reference {
	names := make([]string, len(repos))
	for i, repo := range repos {
		names[i] = repo.Name
	}
	found := map[string][]reference{}
	for _, ref := range p.references {
		isPlainWord := ref == reference{name: ref.name} && !strings.Contains(ref.name, "/")
		if isPlainWord && len(found) > 0 || naming.Folder(ref.name) == "" {
			continue
		}
		matches := storedAs(cfg, names, ref.name)
		if len(matches) == 0 && byLastPart {
			matches = naming.EndingIn(names, path.Base(ref.name))
		}
		for _, repo := range matches {
			found[repo] = append(found[repo], ref)
		}
	}
	return found
}

// storedAs returns those of names that a spelling stands for. In front of an upstream's host may stand
// Atoll's address, original/, or the address and folder of a registry that Atoll has filled.
func storedAs(cfg *config.Config, names []string, spelled string) []string {
	for rest := spelled; rest != ""; {
		host, after, _ := strings.Cut(rest, "/")
		name := naming.Canonical(naming.Folder(rest))
		if _, stored := slices.BinarySearch(names, name); stored && (rest == spelled || strings.ContainsAny(host, ".:_")) {
			return []string{name}
		}
		if cfg.IsAddress(host) || naming.Loopback(host) || host == naming.Original {
			return storedAs(cfg, names, after)
		}
		rest = after
	}
	if spelled == "" {
		return nil
	}
	return naming.EndingIn(names, spelled)
}
