// Package naming holds Atoll's one naming rule: the name of mirrored content is
// its upstream's address, spelled so that OCI accepts it.
package naming

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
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

// Host returns the canonical form of a host with an optional port: lower case,
// without port 443, and docker.io for every Docker Hub host.
func Host(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if slices.Contains(dockerHubHosts, host) {
		return DockerHub
	}
	return host
}

// Spellings returns the hosts, with no default port, that [Host] takes for this canonical one.
func Spellings(host string) []string {
	if host == DockerHub {
		return append([]string{host}, dockerHubHosts...)
	}
	return []string{host}
}

// URLHost returns the canonical host of u, without the default port of its scheme.
func URLHost(u *url.URL) string {
	if u.Scheme == "http" {
		return Host(strings.TrimSuffix(u.Host, ":80"))
	}
	return Host(u.Host)
}

// HostSegment returns the first segment of every name that belongs to host.
func HostSegment(host string) string {
	u := url.URL{Host: Host(host)}
	segment := Segment(u.Hostname())
	if ip, isIPv6 := parseIPv6(u.Hostname()); isIPv6 {
		// The dots mark the segment as an upstream's.
		segment = strings.ReplaceAll(ip.WithZone("").StringExpanded(), ":", ".")
	}
	if port := u.Port(); port != "" {
		segment += "_" + port
	}
	return segment
}

func parseIPv6(host string) (_ netip.Addr, ok bool) {
	if !strings.Contains(host, ":") { // which spares every name the making of an error
		return netip.Addr{}, false
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil
}

// SegmentHost reverses [HostSegment] for host names and IPv4 addresses.
func SegmentHost(segment string) string {
	return portSuffix.ReplaceAllString(segment, ":$1")
}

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

// ValidTag reports whether OCI allows tag.
func ValidTag(tag string) bool {
	const longest = 128
	// The spec's pattern, [a-zA-Z0-9_][a-zA-Z0-9._-]{0,127}, would cost as much as reading the tag does.
	return tag != "" && len(tag) <= longest && tag[0] != '.' && tag[0] != '-' && !strings.ContainsFunc(tag, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '.' && r != '-'
	})
}

// IsDigest reports whether a reference is meant as a digest, valid or not. Any other is meant as a tag.
func IsDigest(reference string) bool { return strings.Contains(reference, ":") }

// SubjectOf returns the digest that a tag ties a signature or another referrer to, as
// cosign's and imgpkg's do, and those in registries with no referrers API. For any other tag it is "".
func SubjectOf(tag string) digest.Digest {
	if match := subjectPattern.FindStringSubmatch(tag); match != nil {
		return digest.NewDigestFromEncoded(digest.SHA256, match[1])
	}
	return ""
}

// ReferrersTag returns the tag that stands for d in registries with no referrers API.
func ReferrersTag(d digest.Digest) string {
	const longest = 64
	return d.Algorithm().String() + "-" + d.Encoded()[:longest]
}

// IsReferrersTag reports whether tag is the [ReferrersTag] of some digest.
func IsReferrersTag(tag string) bool {
	subject := SubjectOf(tag)
	return subject != "" && tag == ReferrersTag(subject)
}

// AttachmentTag reports whether tag has a [SubjectOf].
func AttachmentTag(tag string) bool { return subjectPattern.MatchString(tag) }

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

// Tag returns the OCI tag of a chart version.
func Tag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// Version returns the chart version that an OCI tag stands for.
func Version(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

// Loopback reports whether a host, with or without a port, is this machine's.
func Loopback(host string) bool {
	name := (&url.URL{Host: strings.ToLower(host)}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}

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

// StrictVersion reports whether Helm's ranges see a tag in a registry: "1.2.3", but not "v1.2.3".
func StrictVersion(tag string) bool {
	_, err := semver.StrictNewVersion(Version(tag))
	return err == nil
}

// FullVersion is [StrictVersion] that allows a leading "v".
func FullVersion(tag string) bool { return StrictVersion(strings.TrimPrefix(tag, "v")) }

// AnyVersion reports whether Helm takes a tag as a version at all, as it does "1.2".
func AnyVersion(tag string) bool {
	_, err := semver.NewVersion(Version(tag))
	return err == nil
}
