package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// Destination is the place in another registry that a push fills.
type Destination struct {
	Host string // as [naming.Host] spells it
	Path string // "" for the registry's top
}

// ParseDestination reads oci://HOST/PATH. Its errors never repeat the text, which may hold a password.
func ParseDestination(s string) (Destination, error) {
	u, err := url.Parse(strings.TrimSpace(s))
	switch {
	case err != nil || u.Scheme != "oci" || !validHost(u):
		return Destination{}, errors.New("expected a registry and a path in it, like oci://harbor.corp/mirror")
	case u.User != nil || u.RawQuery != "" || u.Fragment != "":
		return Destination{}, errors.New("it takes no login or query; set credentials for its host under upstreams")
	}
	d := Destination{Host: naming.Host(u.Host), Path: strings.Trim(u.Path, "/")}
	if d.Path != "" && !naming.Valid(d.Path) {
		return Destination{}, errors.New("its path is no name that OCI allows; use lower-case letters, digits, dots and dashes, and no tag")
	}
	return d, nil
}

// String returns it as the config spells it.
func (d Destination) String() string { return "oci://" + path.Join(d.Host, d.Path) }

// MarshalText returns [Destination.String].
func (d Destination) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText is [ParseDestination].
func (d *Destination) UnmarshalText(text []byte) (err error) {
	*d, err = ParseDestination(string(text))
	return err
}

// Repository returns the name there of a repository at Atoll.
func (d Destination) Repository(repo string) string { return path.Join(d.Path, repo) }

func (l *loader) pushTo(v value) error {
	l.pushToAt = v
	return scalars(&l.cfg.PushTo, func(s string) (Destination, error) {
		d, err := ParseDestination(s)
		if err == nil && l.cfg.PushesTo(d) {
			err = fmt.Errorf("%s is listed twice; remove one", d)
		}
		return d, err
	})(v)
}

// checkPushTo needs the addresses, which may come later in the file or from the environment.
func (l *loader) checkPushTo() error {
	for _, d := range l.cfg.PushTo {
		if l.cfg.IsAddress(d.Host) {
			return l.pushToAt.errorf("%s is this Atoll's own address; name another registry, or correct addresses", d.Host)
		}
	}
	return nil
}

// Reaching returns the settings of all hosts, where a command's flags replace those of d's.
func (c *Config) Reaching(d Destination, plainHTTP bool, caFile string) map[string]Upstream {
	settings := c.Upstreams[d.Host]
	settings.CAFile = cmp.Or(caFile, settings.CAFile)
	if plainHTTP {
		settings.URL = &url.URL{Scheme: "http", Host: d.Host}
	}
	all := maps.Clone(c.Upstreams)
	all[d.Host] = settings
	return all
}

// PushesTo reports whether pushTo lists d.
func (c *Config) PushesTo(d Destination) bool { return slices.Contains(c.PushTo, d) }
