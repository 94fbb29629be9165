package naming

import (
	"net/url"
	"strings"
)

// FileAt returns the file that is served at a path of Atoll's, which keeps its escapes.
// The path does not say the scheme, which is taken for https.
func (r Resolver) FileAt(path string) (File, bool) {
	path = strings.TrimPrefix(path, "/"+Original+"/")
	host, rest, _ := strings.Cut(strings.TrimPrefix(path, "/"), "/")
	if !strings.Contains(host, ":") { // a port may be written as in a repository's name
		host, _ = r.Upstream(strings.ToLower(host))
	}
	file, err := ParseFile("https://" + host + "/" + rest)
	return file, err == nil && !strings.Contains(host, "@")
}

// LocalFile returns the upstream's file that a URL at one of Atoll's addresses stands for.
func (r Resolver) LocalFile(rawURL string) (File, bool) {
	u, err := url.Parse(rawURL)
	if err != nil || u.RawQuery != "" || !r.IsAddress(URLHost(u)) {
		return File{}, false
	}
	return r.FileAt(u.EscapedPath())
}
