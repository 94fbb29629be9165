package naming

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// DockerHub is the one name that all of Docker Hub's hosts share.
const DockerHub = "docker.io"

// Original is the first segment under which the upstream's own bytes are served.
const Original = "original"

// PlainCharts is the folder of the charts that are uploaded or imported with no path.
const PlainCharts = "charts"

// maxLength is the longest repository name that clients accept.
const maxLength = 255

var (
	dockerHubHosts = []string{"index.docker.io", "registry-1.docker.io", "registry.hub.docker.com", "registry.docker.io"}
	reserved       = []string{"v2", "api", "ui", Original}

	// From https://github.com/opencontainers/distribution-spec/blob/v1.1.1/spec.md#pulling-manifests.
	namePattern      = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+|/)[a-z0-9]+)*$`)
	separatorPattern = regexp.MustCompile(`^(\.|_|__|-+)$`)

	subjectPattern = regexp.MustCompile(`^sha256-([0-9a-f]{64})(\.[a-z]+|\.image-locations\.imgpkg)?$`)

	punctuation = regexp.MustCompile(`[^a-z0-9]+`)
	portSuffix  = regexp.MustCompile(`_([0-9]{1,5})$`)
)

// Segment maps text to one segment of a name. Letters are lower-cased, each run of
// other characters that OCI forbids becomes "-", and punctuation at either end goes.
func Segment(text string) string {
	if isPlainSegment(text) {
		return text
	}
	mapped := punctuation.ReplaceAllStringFunc(strings.ToLower(text), func(run string) string {
		if separatorPattern.MatchString(run) {
			return run
		}
		return "-"
	})
	return strings.Trim(mapped, "._-")
}

// isPlainSegment reports whether text is lower-case words with one separator between them, as nearly all is.
// The patterns would cost more than all else that is done with a name.
func isPlainSegment(text string) bool {
	afterWord := false
	for _, c := range []byte(text) {
		inWord := 'a' <= c && c <= 'z' || '0' <= c && c <= '9'
		if !inWord && (!afterWord || c != '.' && c != '_' && c != '-') {
			return false
		}
		afterWord = inWord
	}
	return afterWord
}

// Join appends the segments of an upstream path to name, each mapped by [Segment].
func Join(name, path string) string {
	segments := []string{name}
	for part := range strings.SplitSeq(path, "/") {
		if segment := Segment(part); segment != "" {
			segments = append(segments, segment)
		}
	}
	return strings.Join(segments, "/")
}

// Valid reports whether name is a repository name that OCI allows.
func Valid(name string) bool {
	return len(name) <= maxLength && namePattern.MatchString(name)
}

// UnderV2 reports whether a URL's path is one of the OCI distribution API.
func UnderV2(path string) bool { return path == "/v2" || strings.HasPrefix(path, "/v2/") }

// UnderChartMuseum reports whether a URL's path is one of ChartMuseum's API: under /api/, but not Atoll's own /api/v1.
func UnderChartMuseum(path string) bool {
	rest, ok := strings.CutPrefix(path, "/api/")
	return ok && rest != "" && First(rest) != "v1"
}

// First returns the first segment of name.
func First(name string) string {
	first, _, _ := strings.Cut(name, "/")
	return first
}

// Reserved reports whether name begins with a segment that Atoll's own routes use.
func Reserved(name string) bool { return slices.Contains(reserved, First(name)) }

// check explains why name cannot be an upstream's name at Atoll.
func check(name string) error {
	if Reserved(name) {
		return fmt.Errorf("the host name %q is reserved for Atoll's own routes; use the host's full name", First(name))
	}
	if !Valid(name) {
		return errors.New("it has no name that OCI allows: a name needs a host, and holds at most 255 characters")
	}
	return nil
}
