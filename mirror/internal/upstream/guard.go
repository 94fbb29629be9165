package upstream

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/atoll/atoll/mirror/internal/upstream/cached"
)

const (
	// Behind a proxy there is often no DNS for outside names, so a lookup that only
	// informs the guard is short, and its result is kept.
	lookupTimeout  = 2 * time.Second
	lookupLifetime = time.Minute
)

var (
	errPrivate = errors.New("private address")

	// specialRanges are those beyond RFC 1918 and RFC 4193 that the internet does not route.
	specialRanges = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("::/96"),
		netip.MustParsePrefix("64:ff9b:1::/48"),
		netip.MustParsePrefix("fec0::/10"),
	}
	nat64 = netip.MustParsePrefix("64:ff9b::/96")

	// localName matches names that cannot be on the internet, and numbers such as
	// 0x7f.1, which other programs read as addresses.
	localName = regexp.MustCompile(`(^|\.)(localhost|local|internal|[0-9]+|0x[0-9a-f]*)\.?$`)
)

func privateIP(ip netip.Addr) bool {
	ip = ip.Unmap().WithZone("")
	if nat64.Contains(ip) {
		ip = netip.AddrFrom4([4]byte(ip.AsSlice()[12:]))
	}
	return !ip.IsGlobalUnicast() || ip.IsPrivate() ||
		slices.ContainsFunc(specialRanges, func(r netip.Prefix) bool { return r.Contains(ip) })
}

// location is what is known of where a host and port are.
type location struct {
	dialledPublic  atomic.Bool
	dialledPrivate atomic.Bool
	resolved       cached.Value[resolution]
}

// locationOf counts ports 80 and 443 as one, as a canonical host does.
func (p *Pool) locationOf(address string) *location {
	return p.locations.At(strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(address), ":443"), ":80"))
}

// resolution says which kinds of address a name has. With neither, it did not resolve.
type resolution struct{ public, private bool }

// dialer returns the function with which a transport connects. The guard looks at
// each address as it is dialled, so a name gains nothing by changing its answer.
func (p *Pool) dialer(r route) func(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: connectTimeout, Resolver: p.options.Resolver}
	if r.proxied {
		return dialer.DialContext
	}
	if !r.mayBePrivate {
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			if p.privateAddress(address) {
				return errPrivate
			}
			return nil
		}
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := dialer.DialContext(ctx, network, address)
		if err != nil {
			return nil, err
		}
		if known := p.locationOf(address); p.privateAddress(conn.RemoteAddr().String()) {
			known.dialledPrivate.Store(true)
		} else {
			known.dialledPublic.Store(true)
		}
		return conn, nil
	}
}

func (p *Pool) privateAddress(address string) bool {
	parsed, err := netip.ParseAddrPort(address)
	return err != nil || p.options.Private(parsed)
}

// private reports whether t is itself on a private address, and so may name others.
// A host that has ever answered from a public address is not, and a lookup counts
// only for a host that may be private: a stranger decides what its own name resolves to.
func (p *Pool) private(ctx context.Context, t target) bool {
	switch known := p.locationOf(address(t.url)); {
	case known.dialledPublic.Load():
		return false
	case known.dialledPrivate.Load():
		return true
	}
	return (t.mayBePrivate || isIPAddress(t)) && p.resolve(ctx, t) == resolution{private: true}
}

// checkIndirect guards a connection that a proxy or a plugin makes. The address that
// they dial cannot be seen, so the name is judged as it resolves here.
func (p *Pool) checkIndirect(ctx context.Context, t target) error {
	if t.mayBePrivate {
		return nil
	}
	name := strings.ToLower(t.url.Hostname())
	// For a plugin, a name without a dot is a bucket's.
	local := localName.MatchString(name) || isWebURL(t.url) && !strings.Contains(strings.TrimSuffix(name, "."), ".")
	if local && !isIPAddress(t) || p.resolve(ctx, t).private {
		return privateFailure(t)
	}
	return ctx.Err()
}

func isIPAddress(t target) bool {
	_, err := netip.ParseAddr(t.url.Hostname())
	return err == nil
}

func (p *Pool) resolve(ctx context.Context, t target) resolution {
	_, portText, _ := net.SplitHostPort(address(t.url))
	port, _ := strconv.ParseUint(portText, 10, 16)
	found, err := p.locationOf(address(t.url)).resolved.Get(ctx, nil, func(*resolution) (resolution, time.Duration, error) {
		ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
		defer cancel()
		var r resolution
		ips, _ := p.options.Resolver.LookupNetIP(ctx, "ip", t.url.Hostname())
		for _, ip := range ips {
			private := p.options.Private(netip.AddrPortFrom(ip.Unmap(), uint16(port)))
			r.private = r.private || private
			r.public = r.public || !private
		}
		return r, lookupLifetime, nil
	})
	if err != nil {
		return resolution{}
	}
	return *found
}

func privateFailure(t target) failure {
	f := failf("%s is on a private address, and neither the config nor a private upstream names it", t)
	f.kind = errPrivate
	return f.fix("to allow it, list %s under upstreams", t.host)
}
