package upstream

import (
	"cmp"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpproxy"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream/cached"
)

const (
	connectTimeout = 10 * time.Second // for DNS and TCP, and again for TLS
	maxRetryAfter  = time.Minute      // the longest Retry-After that is waited for
	execTimeout    = time.Minute      // for an exec command or a credential helper

	defaultStallTimeout  = 30 * time.Second
	defaultRetryDelay    = 250 * time.Millisecond
	defaultPluginTimeout = 5 * time.Minute

	// Clients and charts choose hosts and repositories, so what is remembered
	// about them is bounded.
	maxHosts  = 1024
	maxGrants = 4096
)

// Options configure a [Pool]. Every field may be left out.
type Options struct {
	// Upstreams holds settings by host, in the form of [naming.Host].
	Upstreams map[string]config.Upstream

	// Listed reports whether the config names host anywhere. Such a host may be on a
	// private address, as may the keys and stand-ins of Upstreams.
	Listed func(host string) bool

	UserAgent string
	Traffic   Traffic

	// The config sets none of the rest. Tests shorten the times, and stand in for the network.

	StallTimeout  time.Duration // how long an upstream may stay below the floor rate
	RetryDelay    time.Duration // the first pause between attempts, which then doubles
	PluginTimeout time.Duration // for one download by a plugin
	RangedSize    int64         // in place of [RangedSize]

	// Private reports whether an address is out of the internet's reach.
	Private func(netip.AddrPort) bool

	// Resolver looks up host names.
	Resolver *net.Resolver
}

func (o Options) withDefaults() Options {
	o.UserAgent = cmp.Or(o.UserAgent, "atoll")
	o.StallTimeout = cmp.Or(o.StallTimeout, defaultStallTimeout)
	o.RetryDelay = cmp.Or(o.RetryDelay, defaultRetryDelay)
	o.PluginTimeout = cmp.Or(o.PluginTimeout, defaultPluginTimeout)
	o.RangedSize = cmp.Or(o.RangedSize, RangedSize)
	o.Resolver = cmp.Or(o.Resolver, net.DefaultResolver)
	if o.Traffic == nil {
		o.Traffic = ignoredTraffic{}
	}
	if o.Listed == nil {
		o.Listed = func(string) bool { return false }
	}
	if o.Private == nil {
		o.Private = func(address netip.AddrPort) bool { return privateIP(address.Addr()) }
	}
	return o
}

// Access says which credentials a call may use. Levels never share a token.
type Access int

const (
	// Anonymous uses no credentials, no client certificate and no plugin.
	Anonymous Access = iota
	// Configured uses only the credentials in the config, and none for a host that only
	// a redirect or another upstream names.
	Configured
	// WithLogins uses those in the config, or else the user's Docker and Helm logins.
	WithLogins
)

// Via says who has named a host, and so which credentials and addresses a call to it may use.
type Via struct {
	Access Access

	// NamedBy is the canonical host of the upstream whose chart or index named this
	// host. It is empty when the config or a client did.
	NamedBy string
	// Background means that no client is waiting. Where a host holds requests back, clients' go first.
	Background bool
	// Calls, if set, keeps track of the call.
	Calls *Calls
}

// Pool holds the connections, logins and tokens of one config. It is safe for
// concurrent use.
type Pool struct {
	options  Options
	standIns map[string]bool // by canonical host
	proxy    func(*url.URL) (*url.URL, error)

	transports cached.Table[route, cached.Value[*http.Transport]]
	slots      cached.Table[string, slots] // by address
	limits     cached.Table[account, limits]
	loggedIn   cached.Table[accessKey, atomic.Bool]
	locations  cached.Table[string, location] // by address
	registries cached.Table[identity, registryAuth]
	logins     cached.Table[loginKey, cached.Value[login]]
	grants     cached.Table[grantKey, cached.Value[grant]]
}

// New returns a Pool. It reads the proxy variables, and does no I/O.
func New(options Options) *Pool {
	p := &Pool{
		options:    options.withDefaults(),
		standIns:   map[string]bool{},
		proxy:      httpproxy.FromEnvironment().ProxyFunc(),
		transports: cached.NewTable[route, cached.Value[*http.Transport]](maxHosts),
		slots:      cached.NewTable[string, slots](maxHosts),
		limits:     cached.NewTable[account, limits](maxHosts),
		loggedIn:   cached.NewTable[accessKey, atomic.Bool](maxHosts),
		locations:  cached.NewTable[string, location](maxHosts),
		registries: cached.NewTable[identity, registryAuth](maxHosts),
		logins:     cached.NewTable[loginKey, cached.Value[login]](maxHosts),
		grants:     cached.NewTable[grantKey, cached.Value[grant]](maxGrants),
	}
	for _, settings := range options.Upstreams {
		if settings.URL != nil {
			p.standIns[naming.URLHost(settings.URL)] = true
		}
	}
	return p
}

// Close closes idle connections. Calls under way go on.
func (p *Pool) Close() {
	for _, transport := range p.transports.All() {
		if t := transport.Last(); t != nil {
			(*t).CloseIdleConnections()
		}
	}
}
