package setup

import (
	"slices"
	"strings"
)

// A script that is piped to sh cannot change its user's environment, so it writes a file for that.
const (
	shellDir     = `"${XDG_CONFIG_HOME:-$HOME/.config}/atoll/transparent"`
	shellFile    = shellDir + "/env.sh"
	shellCA      = shellDir + "/upstreams-ca.crt"
	shellProxyCA = shellDir + "/proxy-ca.crt"
)

// shellTrust joins the roots anew each time, so that they follow the system's. SSL_CERT_FILE
// replaces those, and curl takes no folder of plain files. The paths are those that Go tries.
// curl passes over SSL_CERT_FILE if its own variable is set, or SSL_CERT_DIR.
const shellTrust = `export ATOLL_OWN_ROOTS="${ATOLL_OWN_ROOTS-${SSL_CERT_FILE-}}" ATOLL_OWN_CURL_ROOTS="${ATOLL_OWN_CURL_ROOTS-${CURL_CA_BUNDLE-}}"
(
  for roots in "$ATOLL_OWN_ROOTS" /etc/ssl/certs/ca-certificates.crt /etc/pki/tls/certs/ca-bundle.crt /etc/ssl/ca-bundle.pem /etc/ssl/cert.pem /dev/null; do
    if [ -r "$roots" ]; then break; fi
  done
  dir=` + shellDir + `
  for file in "$roots" "$ATOLL_OWN_CURL_ROOTS" "$dir"/*-ca.crt; do
    if [ -r "$file" ]; then cat "$file" && echo; fi
  done >"$dir/roots.$$" && mv -f "$dir/roots.$$" "$dir/roots.crt"
) && export SSL_CERT_FILE=` + shellDir + `/roots.crt && export CURL_CA_BUNDLE="$SSL_CERT_FILE"
`

// helmTransparent returns the commands that write the file to source.
//
// Each run writes it anew, so the hosts of --no-proxy must be given each time. The file holds no login, but the
// HTTPS_PROXY of a shell that has read it does.
func (p *plan) helmTransparent() []string {
	commands := []string{"mkdir -p " + shellDir, writeCommand(p.site.Transparent.CA, shellCA)}
	cas := []string{shellCA}
	if p.viaProxy() && p.needsCA() {
		commands = append(commands, writeCommand(p.site.CA, shellProxyCA))
		cas = append(cas, shellProxyCA)
	} else {
		commands = append(commands, "rm -f "+shellProxyCA)
	}
	p.noteHelmTransparent(cas)
	return append(commands,
		writeCommand(p.shellProxy()+shellTrust, shellFile),
		`printf "For the upstreams' own names, run this in each shell: . '%s'\n" `+shellFile+" >&2")
}

// shellProxy sets each variable in both cases, since Go prefers one and curl the other.
func (p *plan) shellProxy() string {
	if !p.viaProxy() {
		return ""
	}
	var lines []string
	proxy := shell(p.proxyURL())
	if p.site.Login {
		lines = append(lines, ": "+usernameWord+" "+passwordWord) // before any change, and outside a subshell
		proxy = `"` + p.at.Scheme + `://$(` + escapedLogin + `)@"` + shell(p.at.Host)
	}
	return strings.Join(append(lines,
		"export HTTPS_PROXY="+proxy,
		`export HTTP_PROXY="$HTTPS_PROXY" https_proxy="$HTTPS_PROXY" http_proxy="$HTTPS_PROXY"`,
		`export ATOLL_OWN_NO_PROXY="${ATOLL_OWN_NO_PROXY-${NO_PROXY:-${no_proxy-}}}"`,
		"export NO_PROXY="+shell(p.noProxy())+`"${ATOLL_OWN_NO_PROXY:+,$ATOLL_OWN_NO_PROXY}"`,
		`export no_proxy="$NO_PROXY"`,
	), "\n") + "\n"
}

func (p *plan) noteHelmTransparent(cas []string) {
	p.note("Helm, helmfile, kustomize and curl keep the upstreams' own names in each shell that has run:", ". "+shellFile)
	switch {
	case p.viaProxy():
		p.note("Atoll refuses all other hosts, so kubectl and Helm must reach the cluster without it, as must Git. Pass --no-proxy HOST for each. This prints the cluster's:",
			shell("kubectl", "config", "view", "--minify", "--output", "jsonpath={.clusters[0].cluster.server}"))
	case p.site.Login:
		p.note("Give Atoll's login to helm registry login and to helm repo add for each upstream.")
	}
	if slices.Contains(cas, shellProxyCA) {
		p.note("curl reads no variable for the CA of an https:// proxy, so give it:", "--proxy-cacert "+shellProxyCA)
	}
	var trust []string
	for _, ca := range cas {
		trust = append(trust, "security add-trusted-cert -r trustRoot -p ssl -k ~/Library/Keychains/login.keychain-db "+ca)
	}
	p.note("On macOS, Helm ignores SSL_CERT_FILE and asks the keychain, so also run:", trust...)
}

// writeCommand returns a command that writes text to a file, whose path is a shell's word.
func writeCommand(text, file string) string { return "printf %s " + shell(text) + " >" + file }
