package upstream

import (
	"cmp"
	"context"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// target is where one request goes, and what it may take along.
type target struct {
	url      *url.URL // as sent: on the stand-in, if there is one
	host     string   // the canonical host whose settings apply
	settings config.Upstream
	tls      tlsFiles
	access   Access
	push     pushScope // the zero value for a caller that only pulls

	// helmRepo is the chart repository whose entry in Helm's list applies, or nil.
	helmRepo *url.URL

	// confined means that only the host that the call began at may get a login.
	confined bool

	mayBePrivate bool
	redirected   bool
	calls        *Calls // of a call's first target
}

// identity tells apart the parties that hold credentials and tokens.
type identity struct{ host, origin string }

func (t target) identity() identity { return identity{t.host, origin(t.url)} }

// String names the server that is really contacted.
func (t target) String() string {
	if t.settings.URL == nil || t.url.Host == t.host {
		return t.url.Host
	}
	return t.url.Host + " (for " + t.host + ")"
}

// signed reports whether the URL carries its own authority, as those of S3, GCS,
// CloudFront and Azure do.
func (t target) signed() bool {
	for key := range t.url.Query() {
		key = strings.ToLower(key)
		if key == "sig" || strings.HasSuffix(key, "signature") {
			return true
		}
	}
	return false
}

// locate returns the target for u as the config alone decides it.
func (p *Pool) locate(u *url.URL, access Access, registry bool) target {
	host := naming.URLHost(u)
	settings, configured := p.options.Upstreams[host]
	t := target{url: u, host: host, settings: settings, access: access, tls: tlsFilesOf(settings)}
	t.mayBePrivate = configured || p.standIns[host] || p.options.Listed(host)
	if settings.URL != nil {
		t.url = standIn(settings.URL, u, registry)
	}
	return t.limitedTo(access)
}

// start returns the target of a call's first request.
func (p *Pool) start(ctx context.Context, u *url.URL, via Via, registry bool) target {
	t := p.locate(u, via.Access, registry)
	t.calls = via.Calls
	t.confined = via.Access == Configured
	if t.confined && via.NamedBy != "" && via.NamedBy != t.host {
		t = t.limitedTo(Anonymous)
	}
	if !t.mayBePrivate && via.NamedBy != "" {
		t.mayBePrivate = p.private(ctx, p.locate(&url.URL{Scheme: "https", Host: via.NamedBy}, Anonymous, false))
	}
	return t
}

// next returns the target for a URL that from sent the client to.
func (p *Pool) next(ctx context.Context, from target, u *url.URL, registry bool) target {
	if origin(u) == origin(from.url) {
		from.url = u
		return from
	}
	t := p.locate(u, from.access, registry).trusting(from)
	if t.host == from.host {
		t.tls = from.tls
		t.helmRepo = from.helmRepo
	} else {
		t = t.limitedTo(Configured)
	}
	if from.url.Scheme == "https" && t.unencrypted() {
		t = t.limitedTo(Anonymous)
	}
	t.mayBePrivate = t.mayBePrivate || t.host == from.host && from.mayBePrivate || p.private(ctx, from)
	return t
}

// redirect is next for the content itself. In a fetch for a client, an upstream must not
// be able to point at another's private content and have Atoll log in for it.
func (p *Pool) redirect(ctx context.Context, from target, u *url.URL, registry bool) target {
	t := p.next(ctx, from, u, registry)
	t.confined = from.confined
	if t.confined && t.host != from.host {
		return t.limitedTo(Anonymous)
	}
	return t
}

// unencrypted reports whether t is on plain HTTP with no stand-in that asks for it.
func (t target) unencrypted() bool { return t.url.Scheme == "http" && t.settings.URL == nil }

func (t target) limitedTo(access Access) target {
	t.access = min(t.access, access)
	if t.access == Anonymous {
		t.tls.certFile = ""
		t.tls.keyFile = ""
	}
	return t
}

// trusting lets a host with no settings of its own be verified as the one that named
// it is, since a company's object store and token service share its registry's CA.
func (t target) trusting(namer target) target {
	if t.tls == (tlsFiles{}) && !t.hasLogin() {
		t.tls.caFile = namer.tls.caFile
		t.tls.insecure = namer.tls.insecure
	}
	return t
}

// standIn returns u as it is found under base. For a registry, base's path goes in
// front of the repository's name, unless it holds the API's root itself.
func standIn(base, u *url.URL, registry bool) *url.URL {
	prefix := strings.TrimSuffix(base.EscapedPath(), "/")
	rest := u.EscapedPath()
	if registry && strings.HasPrefix(rest, apiRoot+"/") {
		rest = strings.TrimPrefix(rest, apiRoot)
		if !strings.Contains(prefix+"/", apiRoot+"/") {
			prefix = apiRoot + prefix
		}
	}
	mapped := *base
	mapped.RawPath = prefix + rest
	mapped.Path, _ = url.PathUnescape(mapped.RawPath) // both parts came escaped
	queries := slices.DeleteFunc([]string{base.RawQuery, u.RawQuery}, func(query string) bool { return query == "" })
	mapped.RawQuery = strings.Join(queries, "&")
	return &mapped
}

// address returns the host and port that u is dialled at.
func address(u *url.URL) string {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port))
}

func origin(u *url.URL) string { return u.Scheme + "://" + address(u) }

func isWebURL(u *url.URL) bool {
	return (u.Scheme == "https" || u.Scheme == "http") && u.Hostname() != ""
}
