package given

import (
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// The words that get into a message with no help from the chart or the values. One that
// these lists lack is hidden, which makes the message harder to read and leaks nothing.
const (
	// The errors of text/template, Helm's engine, Sprig and the Go runtime.
	templateWords = `
		a action address after an and arg args argument arguments array assign assignment associated at bad base64 be
		before beginning bool boolean bounds brace bracket break but by byte call called calling can cannot capacity
		character closing command comment comparable comparison complex constant constraint continue conversion convert
		data declaration decode defined definition delimiter dereference divide duration during element empty end ends
		entry eof error escape evaluate evaluating executing execution expected expression failed field fields find
		float float64 for from func function give got gotpl handle has have identifier if illegal improper in include
		incompatible incomplete index indexes input int int64 integer interface into invalid invoked is item iterate
		json key least left len length list literal looking many map maximum memory method mismatch missing more
		multiple must name negative nil no non not number of on one only operand operator or out outside over overflows
		paren parse parsing pem pipeline pointer quoted range raw regexp rendering repeat repetition required return
		right runtime semantic sequence should slice stage strconv string struct syntax t template term than the through
		time to too tpl type types unclosed undefined unexpected unexported unknown unrecognized unsigned unsupported
		unterminated untyped use valid value values variable variables version want with wrong zero`

	// The errors of the YAML and JSON parsers.
	yamlWords = `
		alias aliasing allowed alphabetic already anchor any are as binary block characters code contains content
		context control converting could decoding depth did directive document duplicate elements entries exceeded
		excessive flow found go hexdecimal indentation indicator itself keys line mapping maps max merge node null
		numeric object octet plain referenced requires scalar scanning seq set space start str stream tab tag that this
		timestamp token unicode unmarshal unmarshaling utf violates while yaml`

	// The errors of kustomize and of JSON patches.
	patchWords = `add all apply doc does operation patch path remove replace replaces test unable`

	// The places where a Kubernetes object has an image, and the release that Atoll renders.
	kubernetesWords = `
		annotation annotations configmap container containers cronjob daemonset default deployment env
		ephemeralcontainers image images initcontainers items job jobtemplate metadata namespace other pod reference release
		repository secret sidecar spec statefulset stringdata validation versions volumes`
)

var vocabulary = slices.Sorted(strings.FieldsSeq(templateWords + " " + yamlWords + " " + patchWords + " " + kubernetesWords))

func inVocabulary(word string) bool {
	_, found := slices.BinarySearch(vocabulary, strings.ToLower(word))
	return found || isSmallNumber(word)
}

// isSmallNumber reports whether word is as short as an index or a count, which is too short for a secret.
func isSmallNumber(word string) bool {
	return len(word) <= 3 && strings.Trim(word, "0123456789") == ""
}

var (
	yamlLine = regexp.MustCompile(`^[a-zA-Z :]*?yaml: (line \d+: )`)
	// Parsers put what they were reading in quotes, or print it as Go does.
	parsedText = regexp.MustCompile("(?s)`.*`|\".*\"|\\{.*\\}")
)

// Cause returns the message of a parser or a panic with nothing of the input, whoever wrote that.
func Cause(message string) string {
	line := ""
	if match := yamlLine.FindStringSubmatch(message); match != nil {
		line = match[1]
		message = message[len(match[0]):]
	}
	return line + hideWords(redact.Text(parsedText.ReplaceAllString(message, mask)), inVocabulary)
}
