package upstream

import (
	"cmp"
	"net/http"
	"path"
	"strings"
)

// apiRoot is the path under which a registry's API lies.
const apiRoot = "/v2"

const uploadsEndpoint = "/blobs/uploads/"

// splitAPIPath returns the API's root and the repository's name in a registry's URL, or "" for both.
func splitAPIPath(urlPath string) (root, repository string) {
	before, rest, _ := strings.Cut(urlPath, apiRoot+"/")
	folder, reference := path.Split(rest)
	for _, endpoint := range []string{"/manifests/", "/blobs/", "/referrers/", "/tags/", uploadsEndpoint} {
		name, found := strings.CutSuffix(folder, endpoint)
		if found && name != "" && (reference != "" || endpoint == uploadsEndpoint) {
			return urlPath[:len(before)+len(apiRoot)+1], name
		}
	}
	return "", ""
}

// repository returns the name of the repository as t knows it, or "".
func (t target) repository() string {
	_, name := splitAPIPath(t.url.Path)
	return cmp.Or(name, t.push.repository) // an upload's address may have any form
}

func (r request) forManifest(t target) bool {
	_, reference, found := strings.Cut(t.url.Path, t.repository()+"/manifests/")
	return r.registry && found && !strings.Contains(reference, "/")
}

func (r request) pull(t target) bool { return r.method == http.MethodGet && r.forManifest(t) }
