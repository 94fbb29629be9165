package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Transparent says under which upstreams' own names Atoll answers.
type Transparent struct {
	// Hosts are those that the config names, by [naming.Host]. None is an address of Atoll's.
	Hosts []string

	// Stored adds every host that content in the store came from.
	Stored bool
}

// On reports whether Atoll may answer for any host.
func (t Transparent) On() bool { return t.Stored || len(t.Hosts) > 0 }

func (l *loader) transparent(v value) error {
	t := &l.cfg.Transparent
	l.transparentAt = v
	if v.node.Kind == yaml.ScalarNode && !v.null() && !strings.ContainsAny(v.node.Value, ".:*") {
		if scalar(&t.Stored, boolean)(v) != nil {
			return v.errorf("expected true, false, or a list of hosts like [ghcr.io, charts.jetstack.io]")
		}
		return nil
	}
	return scalars(&t.Hosts, l.transparentHost)(v)
}

func (l *loader) transparentHost(s string) (string, error) {
	switch {
	case strings.Contains(s, "*"):
		return "", fmt.Errorf("%q is a pattern, but the CA has to name each host; list them, or write true", s)
	case strings.Contains(s, "/"):
		return "", errors.New("expected a host with no scheme or path, like ghcr.io or git.corp:8443")
	default:
		return l.host(strings.TrimSuffix(s, ":80"))
	}
}

// resolveTransparent needs onDemand and addresses to be final.
func (l *loader) resolveTransparent() error {
	c := l.cfg
	t := &c.Transparent
	if i := slices.IndexFunc(t.Hosts, c.IsAddress); i >= 0 {
		return l.transparentAt.errorf("%s is among addresses, so it is Atoll's own name and no upstream's; remove it from one of the two", t.Hosts[i])
	}
	if t.Stored {
		t.Hosts = slices.DeleteFunc(c.OnDemand.FileHosts(), c.IsAddress)
	}
	slices.Sort(t.Hosts)
	t.Hosts = slices.Compact(t.Hosts)
	return nil
}
