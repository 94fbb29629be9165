package naming

import (
	"strings"

	"github.com/Masterminds/semver/v3"
	"github.com/opencontainers/go-digest"
)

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
func AttachmentTag(tag string) bool {
	return strings.HasPrefix(tag, "sha256-") && subjectPattern.MatchString(tag) // the prefix spares most pulls the pattern
}

// Tag returns the OCI tag of a chart version.
func Tag(version string) string { return strings.ReplaceAll(version, "+", "_") }

// Version returns the chart version that an OCI tag stands for.
func Version(tag string) string { return strings.ReplaceAll(tag, "_", "+") }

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
