package repoindex

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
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
	errNoIndex  = errors.New("the file is not a chart repository's index, since it has no entries that map chart names to versions; " + checkURL)
)

var htmlTag = regexp.MustCompile(`(?i)<(!doctype\s+html|html|head|body|script|meta|title|form|div|h1|a|p)[\s>]`)

// Parse reads an index in YAML or JSON from r, to its end. Its errors leave it to
// the caller to name the repository.
func Parse(r io.Reader) (*Index, error) { return parseAbove(r, maxPiece) }

// parseAbove reads an index piece by piece if it has at least that many bytes, and else whole.
func parseAbove(r io.Reader, size int) (*Index, error) {
	src := &source{r: r}
	index, err := parse(bufio.NewReaderSize(readable(src), size))
	if err == nil {
		_, err = io.Copy(io.Discard, src)
	}
	if src.err != nil {
		return nil, src.err
	}
	return index, err
}

func parse(r *bufio.Reader) (*Index, error) {
	head, err := r.Peek(r.Size())
	small := errors.Is(err, io.EOF)
	if err != nil && !small {
		return nil, err
	}
	start := bytes.TrimSpace(head)
	switch {
	case small && len(start) == 0:
		return nil, errEmpty
	case bytes.HasPrefix(start, []byte("<")) && htmlTag.Match(start):
		return nil, errHTML
	case !small && bytes.HasPrefix(start, []byte("{")):
		return splitJSON(r)
	case !small:
		return splitLines(r)
	case bytes.HasPrefix(start, []byte("{")):
		return firstOf(head, splitJSON, readWhole)
	default:
		return firstOf(head, readWhole, splitLines)
	}
}

// firstOf returns what the first reader makes of text, or else the second. If both
// fail, the first has the better explanation.
func firstOf(text []byte, first, second func(io.Reader) (*Index, error)) (*Index, error) {
	index, firstErr := first(bytes.NewReader(text))
	if firstErr == nil {
		return index, nil
	}
	if index, err := second(bytes.NewReader(text)); err == nil {
		return index, nil
	}
	return nil, firstErr
}

// source enforces maxSize, and remembers why reading failed, so that a broken
// download is not reported as a broken index.
type source struct {
	r    io.Reader
	size int
	err  error
}

func (s *source) Read(p []byte) (int, error) {
	if s.err != nil {
		return 0, s.err
	}
	n, err := s.r.Read(p)
	s.size += n
	if s.size > maxSize {
		n = 0
		err = errTooLarge
	}
	if !errors.Is(err, io.EOF) {
		s.err = err
	}
	return n, err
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
	return errNoIndex
}
