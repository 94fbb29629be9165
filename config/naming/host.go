package naming

import (
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// Host returns the canonical form of a host with an optional port: lower case,
// without port 443, and docker.io for every Docker Hub host.
func Host(host string) string {
	host = strings.TrimSuffix(strings.ToLower(host), ":443")
	if slices.Contains(dockerHubHosts, host) {
		return DockerHub
	}
	return host
}

// Spellings returns the hosts, with no default port, that [Host] takes for this canonical one.
func Spellings(host string) []string {
	if host == DockerHub {
		return append([]string{host}, dockerHubHosts...)
	}
	return []string{host}
}

// URLHost returns the canonical host of u, without the default port of its scheme.
func URLHost(u *url.URL) string {
	if u.Scheme == "http" {
		return Host(strings.TrimSuffix(u.Host, ":80"))
	}
	return Host(u.Host)
}

// HostSegment returns the first segment of every name that belongs to host.
func HostSegment(host string) string {
	u := url.URL{Host: Host(host)}
	segment := Segment(u.Hostname())
	if ip, isIPv6 := parseIPv6(u.Hostname()); isIPv6 {
		// The dots mark the segment as an upstream's.
		segment = strings.ReplaceAll(ip.WithZone("").StringExpanded(), ":", ".")
	}
	if port := u.Port(); port != "" {
		segment += "_" + port
	}
	return segment
}

func parseIPv6(host string) (_ netip.Addr, ok bool) {
	if !strings.Contains(host, ":") { // which spares every name the making of an error
		return netip.Addr{}, false
	}
	ip, err := netip.ParseAddr(host)
	return ip, err == nil
}

// SegmentHost reverses [HostSegment] for host names and IPv4 addresses.
func SegmentHost(segment string) string {
	return portSuffix.ReplaceAllString(segment, ":$1")
}

// Loopback reports whether a host, with or without a port, is this machine's.
func Loopback(host string) bool {
	name := (&url.URL{Host: strings.ToLower(host)}).Hostname()
	return name == "localhost" || net.ParseIP(name).IsLoopback()
}
