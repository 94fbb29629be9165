package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// Listener is a port that Atoll opens.
type Listener struct {
	Scheme string // "http" or "https"; "" answers both
	Addr   string // host:port, as net.Listen takes it
}

// String returns the listener as the config spells it.
func (l Listener) String() string {
	if l.Scheme == "" {
		return l.Addr
	}
	return l.Scheme + "://" + l.Addr
}

func (l *loader) listener(s string) (Listener, error) {
	listener := Listener{Addr: strings.TrimSuffix(s, "/")}
	for _, scheme := range []string{"http", "https"} {
		if addr, ok := strings.CutPrefix(strings.ToLower(listener.Addr), scheme+"://"); ok {
			listener = Listener{Scheme: scheme, Addr: addr}
		}
	}
	if _, port, err := net.SplitHostPort(listener.Addr); err != nil || !validPort(port) {
		return Listener{}, fmt.Errorf(`%q is not a host with a port from 1 to 65535; write it like "127.0.0.1:5000", ":5000" or "https://:443"`, s)
	}
	if slices.ContainsFunc(l.cfg.Listen, func(other Listener) bool { return other.Addr == listener.Addr }) {
		return Listener{}, fmt.Errorf("%s is listed twice; list it once with no scheme, and it answers both HTTP and HTTPS", listener.Addr)
	}
	return listener, nil
}

func validPort(port string) bool {
	n, err := strconv.ParseUint(port, 10, 16)
	return err == nil && n > 0
}

func (l Listener) localAddress() Address {
	_, port, _ := net.SplitHostPort(l.Addr)
	u := &url.URL{Scheme: cmp.Or(l.Scheme, "http"), Host: "localhost:" + port}
	return Address{Scheme: u.Scheme, Host: naming.URLHost(u)}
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
