package naming

import "strings"

// CutOriginal returns a path at Atoll less its leading [Original], and whether it had one.
func CutOriginal(path string) (rest string, found bool) {
	if First(path) != Original {
		return path, false
	}
	_, rest, _ = strings.Cut(path, "/")
	return rest, true
}

// LocalRepo returns the upstream's repository that one at Atoll stands for, taken to be of the same
// kind, and on HTTPS. It returns false for one that is elsewhere, or that holds pushed charts.
func (r Resolver) LocalRepo(repo ChartRepo) (ChartRepo, bool) {
	if !r.IsAddress(repo.host) {
		return repo, false
	}
	path, _ := CutOriginal(repo.path)
	first, rest, _ := strings.Cut(path, "/")
	host, mirrored := r.Upstream(HostSegment(first))
	if !mirrored || r.IsAddress(host) {
		return repo, false
	}
	return ChartRepo{scheme: "https", host: host, path: rest}.AsKind(repo.OCI()), true
}
