package config

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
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

func (l Listener) localAddress() Address {
	_, port, _ := net.SplitHostPort(l.Addr)
	u := &url.URL{Scheme: cmp.Or(l.Scheme, "http"), Host: "localhost:" + port}
	return Address{Scheme: u.Scheme, Host: naming.URLHost(u)}
}
