package setup

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/transparent"
)

// patchArgoProxy is only for the repo server's pod, the one that fetches. Redis and the
// sidecars' sockets take no proxy, and its check of its own health is on loopback.
func (p *plan) patchArgoProxy(name string) {
	change, undo := p.proxyChange(name, p.noProxy())
	p.patch(patchSpec{
		name:   proxyPatchPrefix + name,
		text:   "The container " + name + " needs this patch to fetch through Atoll.",
		target: argoRepoServer,
		change: change,
		undo:   undo,
		guard:  p.unlessSet(name, "HTTPS_PROXY", p.at.Host),
	})
}

func (p *plan) noteArgoTransparency() {
	switch {
	case p.viaProxy() && p.site.Login:
		p.note("Before you apply a patch for the proxy, put its login in a Secret:", p.proxyLoginCommand())
	case p.site.Login:
		p.warn("with --via dns, Argo CD has no login for the upstreams' names; use --via proxy")
	}
	if p.Dir == "" {
		p.warnOfGit("Argo CD")
	}

	var quoted []string
	for _, host := range transparent.Hostnames(p.site.Transparent.Hosts) {
		quoted = append(quoted, strconv.Quote(host))
	}
	if len(quoted) > 0 {
		listed := fmt.Sprintf(`go-template={{range $host, $_ := .data}}{{if eq $host %s}}{{println $host}}{{end}}{{end}}`, strings.Join(quoted, " "))
		cas := p.at.String() + "/transparent-ca.crt"
		if p.viaProxy() && p.needsCA() { // which is the proxy's
			cas += " and /ca.crt"
		}
		p.note("For a host that has an entry in "+argoTLSCerts.name+", Argo CD trusts nothing else. Add "+cas+" to each entry that this prints:",
			p.kubectl("get", argoTLSCerts.String(), "--output", listed))
	}
}
