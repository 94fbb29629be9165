package naming

import (
	"fmt"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"
)

// Hosts tells Atoll's own hosts from its upstreams.
type Hosts interface {
	// IsAddress reports whether clients reach Atoll by host.
	IsAddress(host string) bool
	// ListsHost reports whether the configuration names host as an upstream.
	ListsHost(host string) bool
}

// Resolver leads from the ways in which people and clients spell a name to the repository
// that holds it at Atoll, and back.
type Resolver struct {
	Hosts
	// Address is the host of Atoll's first address.
	Address string
	// Upstreams are the hosts that the configuration spells out.
	Upstreams []string
}

// Upstream returns the host that a name at Atoll belongs to, mirrored yet or not.
// It returns false for a local name.
func (r Resolver) Upstream(name string) (host string, ok bool) {
	first := First(name)
	for _, host := range r.Upstreams {
		if HostSegment(host) == first {
			return host, true
		}
	}
	host = SegmentHost(first)
	return host, strings.Contains(first, ".") || r.ListsHost(host)
}

// Repository returns the name at Atoll that holds an image. One that is named by an
// address of Atoll's was pushed there, and has no host in its name.
func (r Resolver) Repository(image Image) string {
	if r.IsAddress(image.Host) {
		return image.Path
	}
	return image.Name()
}

// Image is the reverse of [Resolver.Repository]. The digest counts only where there is no tag.
func (r Resolver) Image(repo, tag string, d digest.Digest) Image {
	host, mirrored := r.Upstream(repo)
	_, path, _ := strings.Cut(repo, "/")
	image := Image{Host: host, Path: path, Tag: tag}
	if !mirrored || image.Name() != repo || r.IsAddress(host) {
		image = Image{Host: r.Address, Path: repo, Tag: tag}
	}
	if tag == "" {
		image.Digest = d
	}
	return image
}

// Rendered reads a reference that a chart gives. Values for an air gap often put Atoll's
// address in front of an upstream's name already.
func (r Resolver) Rendered(reference string) (Image, error) {
	image, err := ParseImage(reference)
	if err != nil || !r.IsAddress(image.Host) {
		return image, err
	}
	host, mirrored := r.Upstream(image.Path)
	if !mirrored {
		return image, nil
	}
	return ParseImage(host + strings.TrimPrefix(image.String(), image.Host+"/"+First(image.Path)))
}

// Saved returns where an image belongs that another tool saved under reference. As for a
// client, Atoll's own addresses and loopback stand for no upstream.
func (r Resolver) Saved(reference string) (repo, tag string, err error) {
	image, err := ParseImageRepository(reference)
	switch {
	case err != nil:
		return "", "", err
	case !r.IsAddress(image.Host) && !Loopback(image.Host):
		return image.Name(), image.Tag, nil
	case Reserved(image.Path):
		return "", "", fmt.Errorf("image %q: names that begin with %s are reserved for Atoll; tag it otherwise", reference, First(image.Path))
	default:
		return Canonical(image.Path), image.Tag, nil
	}
}

// InNamespace applies containerd's ?ns=HOST, which names the registry that Atoll mirrors.
// It returns false if ns is no upstream.
func (r Resolver) InNamespace(name, ns string) (string, bool) {
	if ns == "" || Loopback(ns) || r.IsAddress(ns) {
		return name, false
	}
	host := HostSegment(ns)
	if First(name) == host { // with override_path, containerd sends the host both ways
		return name, true
	}
	return host + "/" + name, true
}

// LocalPath returns the path of a repository URL that points at one of Atoll's addresses.
func (r Resolver) LocalPath(repository string) (path string, ok bool) {
	u, err := url.Parse(repository)
	if err != nil || !r.IsAddress(u.Host) {
		return "", false
	}
	path, _ = CutOriginal(strings.Trim(u.Path, "/"))
	return path, true
}

// Chart returns a chart of repo. Where that is Atoll itself, no upstream is asked for it.
func (r Resolver) Chart(repo ChartRepo, name string) Chart {
	chart := Chart{Repo: repo, Name: name}
	if path, ok := r.LocalPath(repo.String()); ok {
		chart.local = strings.TrimPrefix(Join("", path+"/"+name), "/")
	}
	return chart
}

// Canonical spells Docker Hub's names as the store has them.
func Canonical(name string) string {
	first, path, ok := strings.Cut(name, "/")
	if !ok || Host(first) != DockerHub {
		return name
	}
	if !strings.Contains(path, "/") {
		path = "library/" + path
	}
	return DockerHub + "/" + path
}

// Folder maps a chart repository's path as the upstream spells it, with capitals or a port, to its name.
func Folder(asked string) string {
	first, rest, _ := strings.Cut(asked, "/")
	return strings.TrimPrefix(Join(HostSegment(first), rest), "/")
}

// EndingIn returns those of repos that a name, or the end of one, can stand for.
// A whole name stands for itself alone.
func EndingIn(repos []string, end string) []string {
	var matches []string
	for _, repo := range repos {
		if repo == end {
			return []string{repo}
		}
		if strings.HasSuffix("/"+repo, Join("", end)) {
			matches = append(matches, repo)
		}
	}
	return matches
}
