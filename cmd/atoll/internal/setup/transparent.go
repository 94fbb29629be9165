package setup

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/certs"
	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// Via is the way by which a client gets to Atoll.
type Via string

// The first two keep the upstreams' names, and come on top of the last.
const (
	ViaProxy   Via = "proxy"
	ViaDNS     Via = "dns"
	ViaAddress Via = "address"
)

// TargetsFor returns those of [Targets] that have settings for a site.
func TargetsFor(site Site) []Target {
	return slices.DeleteFunc(Targets(), func(t Target) bool { return t.isDNS && site.Transparent == nil })
}

// chooseVia returns the way that is wanted, or else the one that needs no edit of a name.
func (t Target) chooseVia(site Site, wanted Via) (Via, error) {
	switch {
	case t.isDNS && site.Transparent == nil:
		return "", fmt.Errorf("%s needs transparent mode; set transparent: true in Atoll's config", t.Title)
	case t.isDNS:
		return ViaDNS, nil
	case wanted == "" && t.Transparent && site.Transparent != nil:
		return ViaProxy, nil
	case wanted == "", wanted == ViaAddress:
		return ViaAddress, nil
	case wanted != ViaProxy && wanted != ViaDNS:
		return "", fmt.Errorf("%q is no way to Atoll; write --via proxy, dns or address", wanted)
	case site.Transparent == nil:
		return "", fmt.Errorf("--via %s needs transparent mode; set transparent: true in Atoll's config", wanted)
	default:
		return wanted, nil
	}
}

// transparent reports whether the client asks under upstreams' names, and so needs their CA.
func (p *plan) transparent() bool { return p.opts.Via != ViaAddress }

func (p *plan) viaProxy() bool { return p.opts.Via == ViaProxy }

// proxyURL is the value for HTTPS_PROXY and HTTP_PROXY, with no login.
func (p *plan) proxyURL() string { return p.at.String() }

// noProxy returns the value for NO_PROXY. In a pod, Kubernetes fills in the API server's address.
func (p *plan) noProxy(more ...string) string {
	hosts := []string{"localhost", "127.0.0.1", "::1"}
	if p.runs == inPod {
		hosts = append(hosts, "$(KUBERNETES_SERVICE_HOST)", ".svc", ".cluster.local", ".cluster.local.")
	}
	for _, address := range p.site.addresses() {
		hosts = append(hosts, p.directHost(address))
	}
	var list []string
	for _, host := range slices.Concat(hosts, more, p.opts.NoProxy) {
		if !slices.Contains(list, host) {
			list = append(list, host)
		}
	}
	return strings.Join(list, ",")
}

// usersNoProxy returns those of hosts that [plan.noProxy] does not give by itself, with more.
func (p *plan) usersNoProxy(hosts []string, more ...string) []string {
	bare := *p
	bare.opts.NoProxy = nil
	own := strings.Split(bare.noProxy(more...), ",")
	return slices.DeleteFunc(hosts, func(host string) bool { return host == "" || slices.Contains(own, host) })
}

// directHost keeps an address's port only where an upstream shares its name, since curl reads no port in NO_PROXY.
func (p *plan) directHost(address config.Address) string {
	if p.site.Transparent != nil && slices.Contains(transparent.Hostnames(p.site.Transparent.Hosts), address.Hostname()) {
		return address.Host
	}
	return address.Hostname()
}

// validNoProxy takes a host, a domain with a dot in front, or a range of IP addresses.
func validNoProxy(entry string) bool {
	_, rangeErr := netip.ParsePrefix(entry)
	_, ipErr := netip.ParseAddr(entry)
	return rangeErr == nil || ipErr == nil && !strings.Contains(entry, "%") || config.ValidHost(naming.Host(strings.TrimPrefix(entry, ".")))
}

// checkTransparent is for [Site.check]. It also refuses a CA that could vouch for other hosts than the listed ones.
func checkTransparent(mode *transparent.Description) error {
	if mode == nil {
		return nil
	}
	if len(mode.Hosts) > maxRegistries {
		return fmt.Errorf("it answers for more than %d hosts", maxRegistries)
	}
	for _, host := range mode.Hosts {
		if !slices.Contains(naming.Spellings(naming.Host(host)), host) || !config.ValidHost(naming.Host(host)) {
			return fmt.Errorf("%.100q is not a host", host)
		}
	}
	ca, err := parseCA(mode.CA)
	if err == nil && (len(ca) != 1 || !certs.ConstrainedTo(ca[0], transparent.Hostnames(mode.Hosts))) {
		return errors.New("its transparent CA is not constrained to the hosts that it lists")
	}
	return err
}
