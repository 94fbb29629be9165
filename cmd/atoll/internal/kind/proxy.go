package kind

import (
	"cmp"
	"net"
	"net/url"
	"os"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/net/http/httpproxy"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config/naming"
)

// dockerHost is the name under which a container finds the machine that Docker runs on.
const dockerHost = "host.docker.internal"

// proxySettings reads variables as Go's programs and kind do: upper case first.
func proxySettings(variables []string) httpproxy.Config {
	get := func(name string) string {
		return cmp.Or(getenv(variables, name), getenv(variables, strings.ToLower(name)))
	}
	return httpproxy.Config{HTTPProxy: get("HTTP_PROXY"), HTTPSProxy: get("HTTPS_PROXY"), NoProxy: get("NO_PROXY")}
}

func hasProxy(settings httpproxy.Config) bool { return settings.HTTPProxy+settings.HTTPSProxy != "" }

// addToNoProxy returns NO_PROXY with the container's name, if a request for it would go to the proxy.
func addToNoProxy(settings httpproxy.Config, container string) (noProxy string, needed bool) {
	proxy, _ := settings.ProxyFunc()(&url.URL{Scheme: "http", Host: container + ":" + image.Port}) // it fails only under CGI
	return strings.TrimPrefix(settings.NoProxy+","+container, ","), proxy != nil
}

// proxyVariables returns the host's proxy settings as a container needs them.
func proxyVariables(host httpproxy.Config) (variables []string) {
	if !hasProxy(host) {
		return nil
	}
	for _, setting := range []struct{ name, value string }{
		{"HTTP_PROXY", seenFromContainer(host.HTTPProxy)},
		{"HTTPS_PROXY", seenFromContainer(host.HTTPSProxy)},
		{"NO_PROXY", host.NoProxy},
	} {
		if setting.value != "" {
			variables = append(variables, setup.BothCases(setting.name, setting.value)...)
		}
	}
	return variables
}

// parseProxy reads a proxy's URL as Go does, which may lack its scheme. It returns nil for one that Go ignores.
func parseProxy(value string) *url.URL {
	settings := httpproxy.Config{HTTPProxy: value}
	proxy, _ := settings.ProxyFunc()(&url.URL{Scheme: "http", Host: "upstream"}) // it fails only under CGI
	return proxy
}

// seenFromContainer puts the host's name in the place of loopback, which there is the container itself.
func seenFromContainer(value string) string {
	proxy := parseProxy(value)
	if proxy == nil || !naming.Loopback(proxy.Host) && !net.ParseIP(proxy.Hostname()).IsUnspecified() {
		return value
	}
	proxy.Host = strings.TrimSuffix(dockerHost+":"+proxy.Port(), ":")
	return proxy.String()
}

// proxyHosts returns the proxies that the container uses, with no login, so that they may be printed.
func (c managedContainer) proxyHosts() (hosts []string) {
	settings := proxySettings(c.env)
	for _, value := range []string{settings.HTTPSProxy, settings.HTTPProxy} {
		// An @ after the host shows that the host is a part of a login that is not escaped.
		if proxy := parseProxy(value); proxy != nil && !strings.Contains(proxy.Path+proxy.RawQuery+proxy.Fragment, "@") {
			hosts = append(hosts, proxy.Host)
		}
	}
	return slices.Compact(hosts)
}

func (c managedContainer) proxyIsOnHost() bool {
	return slices.ContainsFunc(c.proxyHosts(), func(host string) bool { return strings.HasPrefix(host+":", dockerHost+":") })
}

// passProxy hands on the proxy settings of this run, and never keeps earlier ones.
//
// A login in them is never printed, but docker inspect shows it.
func (c *managedContainer) passProxy() {
	for _, variable := range proxyVariables(proxySettings(os.Environ())) {
		name, _, _ := strings.Cut(variable, "=")
		c.Variables = append(c.Variables, name)
		c.env = append(c.env, variable)
	}
}

// describeProxy ends the description of a container that is about to start, and warns if it may not reach its proxy.
func (r *run) describeProxy(last, next managedContainer) string {
	if next.proxyIsOnHost() && runtime.GOOS == "linux" {
		r.warn("your proxy is on this machine, where container %s finds it as %s; unless this is Docker Desktop, "+
			"let the proxy also listen on Docker's bridge, usually 172.17.0.1", next.name, dockerHost)
	}
	switch hosts := next.proxyHosts(); {
	case len(hosts) > 0:
		return ", behind the proxy " + strings.Join(hosts, " and ")
	case len(last.proxyHosts()) > 0:
		return ", with no proxy, since this shell has none"
	default:
		return ""
	}
}
