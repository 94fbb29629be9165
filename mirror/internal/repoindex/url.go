package repoindex

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// errBadURL does not repeat the URL, which may hold a secret.
var errBadURL = errors.New("the index gives a download URL that is not a URL; ask its owner to correct it")

// ResolveURL returns the address that one of an entry's URLs means. A URL with no
// host is relative to repo and takes repo's query, if it has one, in place of its
// own. Any other gets neither repo's query nor its credentials, and may have any
// scheme: the caller decides which it will fetch. Helm's own function drops a signed
// relative URL's query, and its package brings a registry client with it.
func ResolveURL(repo *url.URL, entryURL string) (*url.URL, error) {
	text := escapeStray(strings.TrimSpace(entryURL))
	ref, err := url.Parse(text)
	if err != nil || text == "" {
		return nil, errBadURL
	}
	if ref.IsAbs() {
		return ref, nil
	}
	base := *repo
	base.Path = strings.TrimSuffix(repo.Path, "/") + "/"
	base.RawPath = strings.TrimSuffix(repo.EscapedPath(), "/") + "/"
	resolved := base.ResolveReference(ref)
	if ref.Host == "" && repo.RawQuery != "" {
		resolved.RawQuery = repo.RawQuery
	}
	return resolved, nil
}

// escapeStray escapes the bytes that may not stand in a URL, and leaves the rest.
// net/url would instead encode the whole path afresh, turning %2B into +, which S3
// reads as a space.
func escapeStray(text string) string {
	var escaped strings.Builder
	for i, c := range []byte(text) {
		if c <= ' ' || c > '~' || strings.IndexByte("\"<>\\^`{|}", c) >= 0 || c == '%' && !startsEscape(text[i:]) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

func startsEscape(text string) bool {
	_, err := url.PathUnescape(text[:min(3, len(text))])
	return err == nil
}
