package config

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// IsReplica reports whether leader names another instance, which does all the writing. There is no
// election: all instances can share one config, and each works out whether leader names itself.
func (c *Config) IsReplica() bool { return c.replica }

func (l *loader) leader(v value) error {
	l.leaderAt = v
	return scalar(&l.cfg.Leader, func(s string) (Address, error) {
		address, err := ParseAddress(s)
		if err != nil {
			return address, errors.New("expected the writer's scheme, host and port alone, like https://atoll-0:5000")
		}
		return address, nil
	})(v)
}

// resolveRole works out whether this is the writer, once listen is known.
func (l *loader) resolveRole() error {
	c := l.cfg
	if c.Leader == (Address{}) {
		return nil
	}
	if !c.Storage.InBucket() {
		return l.leaderAt.errorf("replicas share a bucket with their leader; set storage.s3, or remove leader")
	}
	// Without these, only a loopback address can name this machine.
	name, _ := os.Hostname()
	addresses, _ := net.InterfaceAddrs()
	c.replica = !machine{name, addresses}.answersAt(c.Leader, c.Listen)
	return nil
}

// machine is where Atoll runs.
type machine struct {
	name      string
	addresses []net.Addr
}

// answersAt reports whether address leads to one of listeners. It asks no name server,
// since a pod has no record there until it is ready.
func (m machine) answersAt(address Address, listeners []Listener) bool {
	port := cmp.Or((&url.URL{Host: address.Host}).Port(), map[string]string{"http": "80", "https": "443"}[address.Scheme])
	host := address.Hostname()
	ip := net.ParseIP(host)
	return m.isCalled(host) && slices.ContainsFunc(listeners, func(l Listener) bool {
		bound, boundPort, _ := net.SplitHostPort(l.Addr)
		boundIP := net.ParseIP(bound)
		return boundPort == port && (ip == nil || boundIP == nil || boundIP.IsUnspecified() || boundIP.Equal(ip))
	})
}

func (m machine) isCalled(host string) bool {
	if ip := net.ParseIP(host); ip != nil || naming.Loopback(host) {
		return ip == nil || ip.IsLoopback() || slices.ContainsFunc(m.addresses, func(a net.Addr) bool {
			network, ok := a.(*net.IPNet)
			return ok && network.IP.Equal(ip)
		})
	}
	// Either may be the longer form of the other.
	host += "."
	name := strings.ToLower(m.name) + "."
	return strings.HasPrefix(host, name) || strings.HasPrefix(name, host)
}
