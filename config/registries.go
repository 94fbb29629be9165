package config

import (
	"regexp"
	"slices"

	"github.com/atoll/atoll/config/naming"
)

// IsPublicRegistry reports whether host is one of the well-known registries, whatever onDemand says.
func IsPublicRegistry(host string) bool { return slices.Contains(publicRegistries, host) }

var classicHost = regexp.MustCompile(`^(charts|helm)\.|\.(github|gitlab)\.io$`)

// IsClassicHost reports whether host is one of those that have charts and are hardly ever registries.
func IsClassicHost(host string) bool { return classicHost.MatchString(host) }

// NamedHosts returns the upstreams and the addresses that the configuration spells out, sorted.
func (c *Config) NamedHosts() []string {
	hosts := slices.Concat(c.hosts, c.OnDemand.FileHosts())
	for _, address := range c.Addresses {
		hosts = append(hosts, naming.Host(address.Host))
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
