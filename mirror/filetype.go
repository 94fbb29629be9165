package mirror

import (
	"context"
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/sniff"
)

const (
	// sniffSize leaves room for a licence and other comments before a manifest's first key.
	sniffSize = 64 << 10
	// pageSniffSize is all that [http.DetectContentType] reads.
	pageSniffSize = 512
)

var (
	yamlExtensions = []string{".yaml", ".yml"}
	// notPageExtensions are those of files that cannot begin as HTML does.
	notPageExtensions = append([]string{".json", ".gz", ".tgz", ".tar", ".xz", ".bz2", ".zst", ".zip", ".rpm", ".deb", ".exe", ".iso"}, yamlExtensions...)

	// manifestStart is a first key that a Kubernetes object may have, in YAML or in JSON.
	manifestStart = regexp.MustCompile(`\A(?:\s*(?:#.*|---.*)\n)*\s*(?:\{\s*)?["']?(?:apiVersion|kind|metadata)["']?\s*:`)

	errPageInstead = problem.New(problem.Failed, "the answer is an HTML page, not the file").
			Fix("a login page, a proxy or a website may be in the way: check that the URL is that of the raw file, and the host's credentials under upstreams")
)

func extension(name naming.File) string { return strings.ToLower(path.Ext(name.Path())) }

func isYAML(name naming.File, start []byte) bool {
	return slices.Contains(yamlExtensions, extension(name)) || manifestStart.Match(sniff.Text(start))
}

// IsYAML reports whether a file's name or its start says that it may hold Kubernetes objects.
func (a *Archives) IsYAML(ctx context.Context, file *File) (bool, error) {
	start, err := a.fileStart(ctx, file)
	return isYAML(file.Name, start), err
}

// isPageInstead reports whether an answer is HTML, although the file's name or its earlier content says otherwise.
func (s *Session) isPageInstead(ctx context.Context, name naming.File, start []byte, earlier *File) bool {
	switch {
	case !sniff.IsHTML(start):
		return false
	case slices.Contains(notPageExtensions, extension(name)):
		return true
	case earlier == nil:
		return false
	}
	before, err := s.fileStart(ctx, earlier)
	return err == nil && !strings.HasPrefix(http.DetectContentType(before), "text/")
}
