package config

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// OnDemand is the set of upstream names that clients may make Atoll fetch.
type OnDemand struct {
	patterns []pattern
	files    []pattern // those written {files: PATTERN}, which open nothing else
	explicit bool
}

// pattern covers a name and all under it.
type pattern struct {
	host    string   // a glob over canonical hosts
	path    string   // a glob over the rest of the name
	spelled string   // path as the user wrote it, less its escapes, for plain files
	written []string // the segments of path before its first wildcard, as the user spelled them
}

// publicRegistries is the default set.
var publicRegistries = []string{
	naming.DockerHub, "ghcr.io", "quay.io", "registry.k8s.io", "k8s.gcr.io", "gcr.io", "public.ecr.aws",
	"mcr.microsoft.com", "registry.gitlab.com", "nvcr.io", "docker.elastic.co", "cgr.dev",
}

func defaultOnDemand() OnDemand {
	var o OnDemand
	for _, host := range publicRegistries {
		o.patterns = append(o.patterns, pattern{host: host})
	}
	return o
}

// Explicit reports whether the user wrote the set. Only then may credentials be used.
func (o OnDemand) Explicit() bool { return o.explicit }

// Allows reports whether a name at Atoll is in the set.
func (o OnDemand) Allows(name string) bool {
	return slices.ContainsFunc(o.patterns, func(p pattern) bool { return p.matches(name) })
}

// AllowsIndex reports whether folder may be asked for an index.yaml: the set has names
// directly under it, and its host is not known to be a registry.
func (o OnDemand) AllowsIndex(folder string) bool {
	host, rest := splitName(folder)
	return !IsPublicRegistry(host) && slices.ContainsFunc(o.patterns, func(p pattern) bool {
		return p.matches(folder) || doublestar.MatchUnvalidated(p.host, host) && doublestar.MatchUnvalidated(path.Dir("/" + p.path)[1:], rest)
	})
}

// UpstreamPath returns the path that name has at its upstream. Names are in lower
// case and classic repositories need not be, so a pattern's own spelling counts.
func (o OnDemand) UpstreamPath(name string) string {
	host, rest := splitName(name)
	segments := strings.Split(rest, "/")
	var longest []string
	for _, p := range o.patterns {
		written := p.written[:min(len(p.written), len(segments))]
		same := slices.EqualFunc(written, segments[:len(written)], func(w, segment string) bool { return naming.Segment(w) == segment })
		if same && len(written) > len(longest) && doublestar.MatchUnvalidated(p.host, host) {
			longest = written
		}
	}
	copy(segments, longest)
	return strings.Join(segments, "/")
}

// Hosts returns the hosts that the set names with no wildcard, once for each pattern.
func (o OnDemand) Hosts() []string {
	var hosts []string
	for _, p := range o.patterns {
		if p.namesHost() {
			hosts = append(hosts, p.host)
		}
	}
	return hosts
}

func (p pattern) namesHost() bool { return !strings.ContainsAny(p.host, `*?[{\`) }

// listsHost reports whether the user wrote a pattern for host. One of wildcards alone
// lists none, or clients could reach every private address through it.
func (o OnDemand) listsHost(host string) bool {
	return o.explicit && slices.ContainsFunc(slices.Concat(o.patterns, o.files), func(p pattern) bool {
		return strings.Trim(p.host, "*?.:") != "" && doublestar.MatchUnvalidated(p.host, host)
	})
}

func splitName(name string) (host, rest string) {
	first, rest, _ := strings.Cut(name, "/")
	return naming.SegmentHost(first), rest
}

func (p pattern) matches(name string) bool {
	host, rest := splitName(name)
	return doublestar.MatchUnvalidated(p.host, host) && covers(p.path, rest)
}

func (l *loader) onDemand(v value) error {
	if v.null() {
		return v.errorf("it has no value; write [] to fetch nothing on demand, or remove the key for the default")
	}
	l.cfg.OnDemand = OnDemand{explicit: true}
	return list(l.onDemandEntry)(v)
}

func (l *loader) onDemandEntry(v value) error {
	if v.node.Kind == yaml.MappingNode {
		return fields{"files": scalars(&l.cfg.OnDemand.files, parsePattern)}.decode(v)
	}
	var p pattern
	err := scalar(&p, parsePattern)(v)
	l.cfg.OnDemand.patterns = append(l.cfg.OnDemand.patterns, p)
	return err
}

func parsePattern(s string) (pattern, error) {
	if err := checkGlob(s); err != nil {
		return pattern{}, err
	}
	glob := strings.TrimSuffix(strings.TrimRight(s, "/"), "/index.yaml")
	if scheme, rest, ok := strings.Cut(glob, "://"); ok {
		if strings.EqualFold(scheme, "http") {
			return pattern{}, errors.New("a pattern cannot ask for plain HTTP; drop the scheme, and give the host a url under upstreams")
		}
		glob = rest
	}
	host, rest, _ := strings.Cut(glob, "/")
	if host == "" || strings.Contains(glob, "@") || strings.Contains(rest, ":") {
		return pattern{}, fmt.Errorf(`%q is not a host or a pattern of names; write it like docker.io or "ghcr.io/myorg/**", with no tag`, s)
	}
	segments := strings.Split(rest, "/")
	literal := slices.IndexFunc(segments, func(segment string) bool { return strings.ContainsAny(segment, "*?[{") })
	if literal < 0 {
		literal = len(segments)
	}
	p := pattern{host: naming.Host(host), spelled: unescapedSegments(rest), written: segments[:literal]}
	mapped := naming.Join("", strings.Join(p.written, "/")) + "/" + strings.ToLower(strings.Join(segments[literal:], "/"))
	p.path = strings.Trim(mapped, "/")
	if p.path == "" && rest != "" {
		return pattern{}, fmt.Errorf("%q has a path with no letter or digit; write the host alone to allow all of it", s)
	}
	return p, nil
}
