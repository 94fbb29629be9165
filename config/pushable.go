package config

import (
	"fmt"

	"github.com/atoll/atoll/config/naming"
)

// CheckPushable refuses a name under which pushed content would stand in for an upstream's.
func (c *Config) CheckPushable(repo string) error {
	if host, ok := c.Names().Upstream(repo); ok && !c.Upstreams[host].AllowPush {
		return fmt.Errorf("%s belongs to the upstream %s, so it takes no pushes or deletes; use a name with no host in front, or set allowPush: true for %s under upstreams",
			repo, host, host)
	}
	if host := c.DefaultUpstream; host != "" && naming.First(repo) == "library" && !c.Upstreams[host].AllowPush {
		return fmt.Errorf("%s would hide an image of %s, because defaultUpstream is set; use a name outside library/, or set allowPush: true for %s under upstreams",
			repo, host, host)
	}
	return nil
}
