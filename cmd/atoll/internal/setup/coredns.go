package setup

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

// k3s and AKS import each key of this ConfigMap that ends in .override into the Corefile's main server block.
var corednsCustom = object{apiVersion: "v1", kind: "ConfigMap", name: "coredns-custom"}

const (
	corednsKey = "atoll.override"

	// corednsAlias is a name for Atoll's IP address. The hosts plugin would do, but k3s has the one that a server block allows.
	corednsAlias = "atoll.invalid"
)

// coredns rewrites questions of every type, so that none for AAAA or HTTPS records gets to the real upstream.
// A server block for each host would take its subdomains too. See https://coredns.io/plugins/rewrite/.
//
// Nodes do not ask CoreDNS. Nor does NodeLocal DNSCache, for names outside the cluster.
func coredns(p *plan) {
	target, answers := p.corednsTarget()
	var lines strings.Builder
	for _, name := range p.dnsNames() {
		fmt.Fprintf(&lines, "rewrite stop name exact %s %s\n", name, target)
	}
	snippet := lines.String() + answers
	p.mainFile(corednsKey, snippet)

	p.note("With kubeadm and kind, put these lines into the block .:53 of the Corefile, in place of any from before:", p.kubectl("edit", "configmap", "coredns"))
	p.patch(patchSpec{
		name:   "atoll-coredns-custom",
		text:   "k3s and AKS overwrite their Corefile, and take this patch instead.",
		target: corednsCustom,
		change: patchBody{Data: map[string]*string{corednsKey: &snippet}},
		undo:   patchBody{Data: map[string]*string{corednsKey: nil}},
		guard:  p.createCorednsCustom,
	})
	p.note("Either takes effect at once after:", p.kubectl("rollout", "restart", "deployment", "coredns"))
	p.note(`Atoll has to answer on port 443 of ` + p.at.Hostname() + `: add ":443" to listen, or that port to its Service, as its Helm chart does. ` +
		"For http:// URLs, port 80 too.")
	p.note("All that pods ask of these names goes to Atoll, Git too. To leave one out, list the others under transparent.")
	p.note("Clients need the CA: run atoll setup for each with --via dns. Nodes do not use this DNS.")
	if !p.site.Offline {
		p.warn("this Atoll is online, and would get itself for its upstreams if it asked this CoreDNS; in this cluster, give its pod dnsPolicy: Default or a proxy")
	}
}

func (p *plan) createCorednsCustom(command string) string {
	exists := p.kubectl("get", corednsCustom.String()) + " >/dev/null 2>&1"
	return fmt.Sprintf("{ %s || %s; } && %s", exists, p.kubectl("create", "configmap", corednsCustom.name), command)
}

// dnsNames returns those of the transparent hosts that DNS can lead to Atoll.
func (p *plan) dnsNames() (names []string) {
	for _, host := range p.site.Transparent.Hosts {
		name := config.Address{Host: host}.Hostname()
		_, notIP := netip.ParseAddr(name)
		switch {
		case notIP == nil:
			p.warn("%s is left out, since no client asks DNS for an IP address; use the proxy for it", host)
		case slices.ContainsFunc(p.site.addresses(), func(a config.Address) bool { return a.Hostname() == name }):
			p.warn("%s is left out, since one of Atoll's addresses has that name; use the proxy for it", host)
		case name != host:
			p.warn("%s is not on port 443; have Atoll answer on that port too, or use the proxy for it", host)
			names = append(names, name)
		default:
			names = append(names, name)
		}
	}
	if len(p.site.Transparent.Hosts) == 0 {
		p.warn("Atoll answers for no host yet; sync or import, and run this again")
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// corednsTarget returns the name that stands for Atoll, and the lines that answer for it if nothing else does.
func (p *plan) corednsTarget() (name, answers string) {
	ip, err := netip.ParseAddr(p.at.Hostname())
	if err != nil {
		return p.fullHostname(), ""
	}
	record := "A"
	if ip.Is6() {
		record = "AAAA"
	}
	const templates = `template IN %[2]s %[1]s {
    answer "%[1]s. 30 IN %[2]s %[3]s"
}
template IN ANY %[1]s {
    rcode NOERROR
}
`
	return corednsAlias, fmt.Sprintf(templates, corednsAlias, record, ip)
}

// fullHostname spells out a Service's name, since CoreDNS has none of a pod's search domains.
func (p *plan) fullHostname() string {
	name := p.at.Hostname()
	if !strings.Contains(name, ".") {
		p.warn("CoreDNS looks up %[1]s as it stands; if that is a Service, list %[1]s.NAMESPACE.svc.cluster.local under addresses, and pick it with --address", name)
	}
	if !strings.HasSuffix(name, ".svc") {
		return name
	}
	for _, address := range p.site.addresses() {
		if strings.HasPrefix(address.Hostname(), name+".") {
			return address.Hostname()
		}
	}
	p.warn("the cluster's domain is taken to be cluster.local; if it is another, list the Service's full name under addresses")
	return name + ".cluster.local"
}
