package doctor

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Target is a server to examine, and what to read from it.
type Target struct {
	config.Address

	path      string // an OCI repository or a chart repository; "" lets the doctor choose
	reference string // a tag or a digest in path
	oci       bool   // whether path is known to be an OCI repository

	// eitherScheme is for loopback named with no scheme, where clients try both.
	eitherScheme bool
}

// The argument is never repeated, since it may hold a password.
var errNoTarget = errors.New("that is not a registry's URL; write it like https://atoll.corp:5000, localhost:5000/app:1.0 or oci://ghcr.io/org/chart")

// ParseTarget reads a URL or an image reference, as a client would be given it.
func ParseTarget(text string) (t Target, err error) {
	text = strings.TrimSpace(text)
	scheme, rest, found := strings.Cut(text, "://")
	if !found {
		scheme = ""
		rest = text
	}
	u, err := url.Parse("//" + rest)
	if err != nil {
		return t, errNoTarget
	}
	if u.User != nil {
		return t, errors.New("the URL holds a login, which others can see in the list of processes; use --username and --password-stdin")
	}
	scheme = strings.ToLower(scheme)
	if scheme == "oci" {
		scheme = "https"
		t.oci = true
	}
	t.Address, err = config.ParseAddress(cmp.Or(scheme, "https") + "://" + u.Host)
	if err != nil {
		return t, errNoTarget
	}
	t.eitherScheme = scheme == "" && naming.Loopback(t.Host)
	if !t.readPath(u.Path) {
		return t, errNoTarget
	}
	return t, nil
}

// readPath also takes the URLs that clients print in their errors.
func (t *Target) readPath(path string) (ok bool) {
	path = strings.Trim(path, "/")
	if inside, api := strings.CutPrefix(path+"/", "v2/"); api {
		path = strings.TrimSuffix(strings.TrimSuffix(inside, "/"), "/tags/list")
		t.oci = true
		t.path, t.reference, _ = strings.Cut(path, "/manifests/")
		t.path, _, _ = strings.Cut(t.path, "/blobs/")
	} else {
		name, pin, _ := strings.Cut(strings.TrimSuffix(path, "index.yaml"), "@")
		name, tag, _ := strings.Cut(name, ":")
		t.path = strings.TrimSuffix(name, "/")
		t.reference = cmp.Or(pin, naming.Tag(tag))
	}
	if t.reference == "" {
		return !t.oci || t.path == "" || naming.Valid(t.path)
	}
	t.oci = true
	return naming.Valid(t.path) && (naming.ValidTag(t.reference) || digest.Digest(t.reference).Validate() == nil)
}

func (t Target) url(path string) *url.URL {
	u := &url.URL{Scheme: t.Scheme, Host: t.Host, Path: path}
	if t.Host == naming.DockerHub {
		u.Host = "registry-1.docker.io"
	}
	return u
}

// endpoint returns the host and port that a connection to u goes to.
func endpoint(u *url.URL) string { return net.JoinHostPort(u.Hostname(), endpointPort(u)) }

func endpointPort(u *url.URL) string {
	if u.Scheme == "http" {
		return cmp.Or(u.Port(), "80")
	}
	return cmp.Or(u.Port(), "443")
}
