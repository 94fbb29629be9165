package repoindex

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"unicode"

	"golang.org/x/text/runes"
	"golang.org/x/text/transform"

	"github.com/atoll/atoll/config/bom"
)

// maxSize is the size in bytes of the largest index that [Parse] reads.
const maxSize = 256 << 20

const checkURL = "check that the URL is the one that helm repo add takes"

var (
	errTooLarge = fmt.Errorf("the index is larger than the limit of %d MiB; ask its owner to prune it, or mirror the charts from an OCI registry", maxSize>>20)
	errEmpty    = errors.New("the index is empty; " + checkURL + ", and that its owner has run helm repo index")
	errHTML     = errors.New("the index is an HTML page, such as a login page or a proxy's notice; set credentials for the host under upstreams, and " + checkURL)
	errNoList   = errors.New("it is not in a list of versions")
)

// ErrNoIndex is for a file that holds something else.
var ErrNoIndex = errors.New("the file is not a chart repository's index, since it has no entries that map chart names to versions; " + checkURL)

var htmlTag = regexp.MustCompile(`(?i)<(!doctype\s+html|html|head|body|script|meta|title|form|div|h1|a|p)[\s>]`)

// Parse reads an index in YAML or JSON from r, to its end. Its errors leave it to
// the caller to name the repository.
func Parse(r io.Reader) (*Index, error) { return parseAbove(r, maxPiece) }

// parseAbove reads an index piece by piece if it has at least that many bytes, and else whole.
func parseAbove(r io.Reader, size int) (*Index, error) {
	limited := http.MaxBytesReader(nil, io.NopCloser(r), maxSize)
	index, err := parse(bufio.NewReaderSize(readable(limited), size))
	if err == nil {
		_, err = io.Copy(io.Discard, limited)
	}
	// The reader repeats its error, so a broken download is not reported as a broken index.
	_, readErr := limited.Read(nil)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](readErr); tooLarge {
		return nil, errTooLarge
	}
	if !errors.Is(readErr, io.EOF) {
		err = cmp.Or(readErr, err)
	}
	return index, err
}

func parse(r *bufio.Reader) (*Index, error) {
	head, err := r.Peek(r.Size())
	start := bytes.TrimSpace(head)
	if bytes.HasPrefix(start, []byte("<")) && htmlTag.Match(start) {
		return nil, errHTML
	}
	// The library takes any layout, but no syntax error.
	if errors.Is(err, io.EOF) {
		if index, err := newIndex().readOutline(head, nil); err == nil {
			return index, nil
		}
	}
	if bytes.HasPrefix(start, []byte("{")) {
		return splitJSON(r)
	}
	return splitLines(r)
}

// readable turns r into valid UTF-8 without the characters that YAML forbids:
// https://yaml.org/spec/1.1/#id868518
func readable(r io.Reader) io.Reader {
	forbidden := runes.Predicate(func(c rune) bool {
		return unicode.IsControl(c) && c != '\n' && c != '\r' && c != '\t' || c == '\uFFFE' || c == '\uFFFF'
	})
	// Remove also replaces invalid UTF-8.
	return transform.NewReader(bom.Strip(r), runes.Remove(forbidden))
}

// rootKeys tells an index from other documents by its top-level keys. Helm takes
// one with no entries, and some generators leave out apiVersion.
type rootKeys struct{ entries, apiVersion, foreign bool }

// see records a key and reports whether it is the one that holds the charts.
func (k *rootKeys) see(key string) bool {
	switch strings.ToLower(key) {
	case "entries":
		k.entries = true
		return true
	case "apiversion":
		k.apiVersion = true
	case "generated", "serverinfo", "publickeys", "annotations":
	default:
		k.foreign = true
	}
	return false
}

func (k *rootKeys) check() error {
	if k.entries || k.apiVersion && !k.foreign {
		return nil
	}
	return ErrNoIndex
}
