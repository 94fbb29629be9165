package config

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// Upstream holds the settings of one host. Its zero value is a public HTTPS host.
type Upstream struct {
	// URL is asked in place of the host, or is nil. The name at Atoll stays the host's.
	URL *url.URL

	CAFile             string
	CertFile           string
	KeyFile            string
	InsecureSkipVerify bool

	// SSHKey and KnownHosts are files, for Git over SSH.
	SSHKey     string
	KnownHosts string

	// AllowPush lets clients push and delete under the host's name.
	AllowPush bool

	Credentials Credentials
}

func (l *loader) upstream(e entry) error {
	var host string
	if err := scalar(&host, l.host)(e.key); err != nil {
		return err
	}
	if _, ok := l.cfg.Upstreams[host]; ok {
		return e.key.errorf("%s already has an entry under another spelling; merge the two", host)
	}
	var u Upstream
	err := fields{
		"url":                scalar(&u.URL, parseUpstreamURL),
		"caFile":             scalar(&u.CAFile, l.file),
		"certFile":           scalar(&u.CertFile, l.file),
		"keyFile":            scalar(&u.KeyFile, l.file),
		"insecureSkipVerify": scalar(&u.InsecureSkipVerify, boolean),
		"sshKey":             scalar(&u.SSHKey, l.file),
		"knownHosts":         scalar(&u.KnownHosts, l.file),
		"allowPush":          scalar(&u.AllowPush, boolean),
		"credentials":        func(v value) error { return l.credentials(&u.Credentials, v) },
	}.decode(e.value)
	if err != nil {
		return err
	}
	if (u.CertFile == "") != (u.KeyFile == "") {
		return e.value.errorf("certFile and keyFile go together; set both")
	}
	l.cfg.Upstreams[host] = u
	return l.claim(e.key, naming.HostSegment(host), host, host)
}

// checkDefaultPorts refuses an entry that seems to be for a chart's host, and would not apply.
// Only its URL's scheme makes port 80 the default, so the key alone cannot be read without it.
func (l *loader) checkDefaultPorts() error {
	for _, chart := range l.cfg.RepoCharts() {
		host := chart.Repo.Host()
		_, applies := l.cfg.Upstreams[host]
		if _, withPort := l.cfg.Upstreams[host+":80"]; withPort && !applies && chart.Repo.URL().Scheme == "http" {
			return chart.Position.errorf("repo: its host is %s, so %[1]s:80 under upstreams does not apply to it; leave the port out there", host)
		}
	}
	return nil
}

func (l *loader) command(dst *[]string, example string) decoder {
	return func(v value) error {
		if v.node.Kind != yaml.SequenceNode || len(v.node.Content) == 0 {
			return v.errorf("no shell splits the command; write it as a list, like %s", example)
		}
		return l.arguments(dst, v)
	}
}

func (l *loader) arguments(dst *[]string, v value) (err error) {
	*dst = make([]string, len(v.node.Content))
	for i, item := range v.items() {
		if err := literal(&(*dst)[i])(item); err != nil {
			return err
		}
	}
	if program := &(*dst)[0]; strings.ContainsAny(*program, `/\`) {
		*program, err = l.path(*program)
		if err != nil {
			return v.errorf("%v", err)
		}
	}
	return nil
}

// host reads the name of an upstream host, and notes that the file lists it.
func (l *loader) host(s string) (string, error) {
	u, err := url.Parse("//" + s)
	if err != nil || u.Host != s || !validHost(u) {
		return "", errors.New("expected a host with no scheme or path, like ghcr.io or git.corp:8443; a scheme goes in the host's url key")
	}
	host := naming.Host(s)
	if naming.Reserved(naming.HostSegment(host)) {
		return "", fmt.Errorf("the host name %q is reserved for Atoll's own routes; use the host's full name", host)
	}
	l.listHost(host)
	return host, nil
}

func (l *loader) listHost(host string) {
	if !slices.Contains(l.cfg.hosts, host) {
		l.cfg.hosts = append(l.cfg.hosts, host)
	}
}

func parseUpstreamURL(s string) (*url.URL, error) {
	u, ok := parseWebURL(strings.TrimSuffix(strings.TrimRight(s, "/"), "/index.yaml"))
	if !ok {
		return nil, errors.New("expected a URL that begins with http:// or https://, like https://proxy.corp/helm")
	}
	if u.User != nil || u.RawQuery != "" {
		return nil, errors.New("it takes no login or query; put the login under credentials")
	}
	return u, nil
}
