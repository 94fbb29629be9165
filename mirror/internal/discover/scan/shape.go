package scan

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/atoll/atoll/config/naming"
)

var (
	// Registries follow a few habits of naming, which API groups and web sites do not.
	registryName = regexp.MustCompile(`(^|[.-])(docker|quay|registry|harbor|artifactory|jfrog|[a-z]{0,5}cr|ocir|xpkg)[0-9]*[.-]|\.pkg\.dev$|^cgr\.dev$`)
	registryHost = regexp.MustCompile(registryName.String() + `|:[0-9]+$`)
	// These hosts prefix labels, taints and Go packages.
	otherHost  = regexp.MustCompile(`(^|\.)(kubernetes\.io|k8s\.io|x-k8s\.io|svc|cluster\.local)$|^(github|gitlab)\.com$`)
	releaseTag = regexp.MustCompile(`[0-9]\.[0-9]|^v[0-9]|^(latest|stable)$`)
	portNumber = regexp.MustCompile(`^(53|80|443|[0-9]{4,5})$`)
	apiVersion = regexp.MustCompile(`/v[0-9]+((alpha|beta)[0-9]+)?$`)
	fileName   = regexp.MustCompile(`\.(png|jpe?g|gif|svg|ico|webp|img|iso|qcow2|raw|tar|t?gz|ya?ml|json|conf|txt|sh|go|py)$`)
	// A word that a filter or a switch takes, or a cloud's machine image.
	bareWord = regexp.MustCompile(`^(true|false|yes|no|on|off|default|enabled|disabled|always|never|all|any|latest|string|name|v?[0-9].*|ami-.*)$|image`)
)

// isPlaceholder reports whether a valid reference only holds a place for a webhook or a user to fill.
func isPlaceholder(ref string) bool {
	return slices.Contains([]string{"auto", "none", "null", "nil", "placeholder", "changeme"}, ref)
}

// parse reads a reference, and leaves a missing tag blank.
func parse(ref string) (image naming.Image, ok bool) {
	image, err := naming.ParseImageRepository(ref)
	return image, err == nil
}

// host returns the registry that ref spells out, if any.
func host(ref string) string {
	if first, _, ok := strings.Cut(ref, "/"); ok && (strings.ContainsAny(first, ".:") || first == "localhost") {
		return first
	}
	return ""
}

// consider adds ref if, with the hint at its place, it is more likely an image than not.
func (s *Scanner) consider(ref string, at place) {
	ref = strings.TrimPrefix(ref, "docker://")
	if at.hint == isImage { // elsewhere this is as a rule a chart
		ref = strings.TrimPrefix(ref, "oci://")
	}
	if at.hint == notImage || at.hint != isImage && !strings.Contains(ref, ":") {
		return
	}
	if image, ok := parse(ref); ok && plausible(ref, image, at) && (hasVersion(ref) || !s.isFragment(ref)) {
		s.take(ref, image, at.kind, at)
	}
}

func plausible(ref string, image naming.Image, at place) bool {
	hasPath := strings.Contains(ref, "/")
	inRegistry := registryHost.MatchString(host(ref))
	switch {
	case image.Digest != "":
		return hasPath || image.Tag != "" || !isPinnedTag(ref, at)
	case fileName.MatchString(image.Path) && !inRegistry,
		otherHost.MatchString(host(ref)) && !inRegistry,
		strings.HasSuffix(image.Tag, "-") || strings.HasSuffix(image.Tag, "."),              // cut short by a variable
		!strings.ContainsFunc(strings.TrimPrefix(image.Path, "library/"), unicode.IsLetter), // 10.0.0.0/8, or the numbers of two columns
		!hasPath && isAddressOrDigest(image):
		return false
	case image.Tag == "" && hasPath:
		return at.hint == isImage && (inRegistry || !apiVersion.MatchString(ref))
	case image.Tag == "":
		return at.hint == isImage && !at.noBareNames && !isPlaceholder(ref) && !bareWord.MatchString(ref)
	case at.hint == isImage:
		return true
	case at.hint == related, at.hint == listed:
		return hasPath || !portNumber.MatchString(image.Tag)
	case host(ref) != "":
		// A label or a taint has one segment after its domain, and a word for a value.
		return inRegistry || strings.Contains(image.Path, "/") || strings.ContainsAny(image.Tag, "0123456789") || releaseTag.MatchString(image.Tag)
	}
	return hasPath && releaseTag.MatchString(image.Tag)
}

// isPinnedTag reports whether WORD@DIGEST is a tag with its digest, and not an image of Docker Hub's library.
func isPinnedTag(ref string, at place) bool {
	word, _, _ := strings.Cut(ref, "@")
	namedSo := at.hint != isImage && at.name.has("tag", "tags", "version", "versions", "digest", "sha", "ref", "revision", "release")
	return namedSo || releaseTag.MatchString(word) || !strings.ContainsFunc(word, unicode.IsLetter)
}

// isAddressOrDigest reports whether a reference of one word is rather "db.example:5432" or "sha256:…".
func isAddressOrDigest(image naming.Image) bool {
	word := strings.TrimPrefix(image.Path, "library/")
	return strings.Contains(word, ".") || word == "localhost" || word == "sha256"
}
