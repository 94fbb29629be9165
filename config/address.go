package config

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

// Address is a way by which clients reach Atoll.
type Address struct {
	Scheme string // "http" or "https"
	Host   string // with the port, unless it is the scheme's default
}

// ParseAddress reads an address such as https://atoll:5000.
func ParseAddress(s string) (Address, error) {
	u, ok := parseWebURL(s)
	if !ok || u.Path != "" || u.RawQuery != "" || u.User != nil {
		return Address{}, fmt.Errorf("%q is not an address; write a scheme and a host with no path, like http://localhost:5000 or https://atoll.corp", s)
	}
	return Address{Scheme: u.Scheme, Host: naming.URLHost(u)}, nil
}

// ValidHost reports whether host is one, as [naming.Host] spells it. Such a host is safe as a file's name.
func ValidHost(host string) bool {
	address, err := ParseAddress("https://" + host)
	return err == nil && address.Host == host
}

// String returns the address as a URL.
func (a Address) String() string { return a.Scheme + "://" + a.Host }

// Hostname returns the host without its port.
func (a Address) Hostname() string { return (&url.URL{Host: a.Host}).Hostname() }

// ForOtherMachines returns the first of addresses that is not loopback, or else the first.
func ForOtherMachines(addresses []Address) Address {
	i := slices.IndexFunc(addresses, func(a Address) bool { return !naming.Loopback(a.Host) })
	return addresses[max(i, 0)]
}

// parseWebURL reads an http or https URL, with its host in lower case and less any slash at its end.
func parseWebURL(s string) (*url.URL, bool) {
	u, err := url.Parse(strings.TrimRight(strings.TrimSpace(s), "/"))
	if err != nil {
		return nil, false
	}
	u.Host = strings.ToLower(u.Host)
	return u, (u.Scheme == "http" || u.Scheme == "https") && validHost(u)
}

func validHost(u *url.URL) bool {
	name := strings.ToLower(u.Hostname())
	return (u.Port() == "" || validPort(u.Port())) && name != "" && (naming.Segment(name) == name || net.ParseIP(name) != nil)
}

// AddressFor returns the address of a client that sent this Host header. The scheme
// only decides between addresses that share a host.
func (c *Config) AddressFor(scheme, host string) Address {
	want := Address{Scheme: scheme, Host: naming.URLHost(&url.URL{Scheme: scheme, Host: host})}
	if slices.Contains(c.Addresses, want) {
		return want
	}
	i := slices.IndexFunc(c.Addresses, func(a Address) bool { return a.Host == want.Host })
	return c.Addresses[max(i, 0)]
}

// IsAddress reports whether host is one by which clients reach Atoll.
func (c *Config) IsAddress(host string) bool {
	host = naming.Host(host)
	return slices.ContainsFunc(c.Addresses, func(a Address) bool {
		return a.Host == host || a.Scheme == "http" && a.Host+":80" == host
	})
}
