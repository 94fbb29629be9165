package naming

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/opencontainers/go-digest"
)

// maxFilePath is far past what servers take in a request's line.
const maxFilePath = 2048

var fileTagPattern = regexp.MustCompile(`^file-[0-9a-f]{32}$`)

// File is a plain file of an upstream, such as a program or an install.yaml. It is served at
// /HOST/PATH, and stored as an artifact under [File.Stored] and [File.Tag]. Values are comparable.
type File struct {
	scheme, query string
	// host keeps Docker Hub's hosts apart, which have different files.
	host string

	// path keeps its escapes, as a [ChartRepo]'s does.
	path string
}

// ParseFile reads a file's URL. It drops credentials and the fragment. Its errors never repeat
// the URL, which may hold a secret.
func ParseFile(rawURL string) (File, error) {
	u, err := url.Parse(strings.TrimSpace(rawURL))
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
		return File{}, errors.New("not the URL of a file; write one that begins with https:// or http://")
	}
	switch {
	case u.Path == "" || strings.HasSuffix(u.Path, "/"):
		return File{}, errors.New("the URL is that of a folder; write that of a file in it")
	case path.Clean(u.Path) != u.Path:
		return File{}, errors.New(`the URL's path has an empty segment, "." or "..", which clients would remove; write it without`)
	case len(u.EscapedPath()) > maxFilePath:
		return File{}, errors.New("the URL's path is longer than the limit of 2,048 characters")
	}
	f := File{scheme: u.Scheme, host: withoutDefaultPort(u), path: u.EscapedPath(), query: u.RawQuery}
	if err := check(f.Stored()); err != nil {
		return File{}, err
	}
	return f, nil
}

func withoutDefaultPort(u *url.URL) string {
	host := strings.ToLower(u.Host)
	if u.Scheme == "http" {
		return strings.TrimSuffix(host, ":80")
	}
	return strings.TrimSuffix(host, ":443")
}

// Host returns the file's canonical host.
func (f File) Host() string { return Host(f.host) }

// Path returns the file's path at its upstream, with a slash in front and no escapes.
func (f File) Path() string {
	path, _ := url.PathUnescape(f.path) // it came from EscapedPath
	return path
}

// WithQuery returns the file as it is asked for with query.
func (f File) WithQuery(query string) File {
	f.query = query
	return f
}

// Served returns the path of the file's URL at Atoll.
func (f File) Served() string { return "/" + f.host + f.path }

// Stored returns the repository that holds the file. Paths that differ in their case or
// their punctuation can share one.
func (f File) Stored() string {
	name := Join(HostSegment(f.host), f.Path())
	return strings.TrimRight(name[:min(len(name), maxLength)], "/._-")
}

// Key is equal for two names of which Atoll serves one file. Neither the scheme nor the query counts.
func (f File) Key() string { return f.host + f.Path() }

// Tag tells the file from all else in its repository.
func (f File) Tag() string { return "file-" + digest.FromString(f.Key()).Encoded()[:32] }

// FileTag reports whether tag has the form of a [File.Tag].
func FileTag(tag string) bool { return fileTagPattern.MatchString(tag) }

// URL returns the URL to fetch from, which may hold a secret in its query.
func (f File) URL() *url.URL {
	return &url.URL{Scheme: f.scheme, Host: f.host, Path: f.Path(), RawPath: f.path, RawQuery: f.query}
}

// QueryHash tells one query from another without giving it away. It is "" for none.
func (f File) QueryHash() string {
	if f.query == "" {
		return ""
	}
	return digest.FromString(f.query).Encoded()[:16]
}

// String returns the URL without its query, safe to show and to store.
func (f File) String() string {
	f.query = ""
	return f.URL().String()
}
