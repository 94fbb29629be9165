package scan

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

var (
	// The registries that clouds run under many names.
	cloudRegistry = regexp.MustCompile(`\.gcr\.io$|-docker\.pkg\.dev$|\.azurecr\.io$|\.dkr\.ecr\.[a-z0-9-]+\.amazonaws\.com$`)
	secretKind    = regexp.MustCompile(`\bkind["']?: *["']?Secret\b`)
	secretData    = regexp.MustCompile(`\b(data|stringData)["']?:`)
)

// isSecret reports whether an object is a Secret, a list of them, or what an operator makes one
// from, such as a SealedSecret. A mere reference to a Secret has the kind too, and holds nothing.
func isSecret(object map[string]any) bool {
	kind := strings.TrimSuffix(scalar(object["kind"]), "List")
	hasContent := object["apiVersion"] != nil || object["data"] != nil
	return strings.HasSuffix(kind, "Secret") && hasContent
}

// mentionsSecret reports whether a script or a template has a Secret in it.
func mentionsSecret(text string) bool {
	return strings.Contains(text, "Secret") && secretKind.MatchString(text) && secretData.MatchString(text)
}

// inSecret moves into a Secret, where the path ends and no part of a reference comes from outside.
func (p place) inSecret() place {
	p.secret = true
	p.shared = defaults{}
	p.inherited = sharedParts{}
	if p.podKind == Pod {
		p.podKind = Referenced
	}
	return p
}

func (s *Scanner) secret(object map[string]any, at place) {
	for _, key := range sortedKeys(object) {
		switch key {
		case "metadata":
		case "data":
			s.walk(decoded(object[key]), at.field(key).inSecret())
		default:
			s.walk(object[key], at.field(key).inSecret())
		}
	}
}

// decoded returns the entries of a Secret that hold text.
func decoded(data any) map[string]any {
	entries, _ := data.(map[string]any)
	texts := map[string]any{}
	for key, value := range entries {
		if text := decodeText(scalar(value)); text != "" {
			texts[key] = text
		}
	}
	return texts
}

// decodeText returns the text that encoded is the base64 of, or "".
func decodeText(encoded string) string {
	text, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || !utf8.Valid(text) {
		return ""
	}
	return string(text)
}

// candidate is a find that waits for what the rest of the chart shows.
type candidate struct {
	image naming.Image
	kind  Kind
	at    place
}

// settle adds the candidates whose hosts are known by now. A later pod may yet vouch for the others.
func (s *Scanner) settle() {
	s.settleDoubtful()
	if s.originals != nil {
		s.originals.settleDoubtful()
	}
	hosts := slices.Clone(s.Hosts)
	for image, found := range s.found {
		if found.Kind == Pod {
			hosts = append(hosts, image.Host)
		}
	}
	var waiting []candidate
	for _, c := range s.candidates {
		if host := c.image.Host; config.IsPublicRegistry(host) || cloudRegistry.MatchString(host) || slices.Contains(hosts, host) {
			s.add(c.image, c.kind, c.at)
		} else {
			waiting = append(waiting, c)
		}
	}
	s.candidates = waiting
}
