package transparent

import (
	"context"
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
)

// hostGrace is how long a host may still be answered for once its last content has gone.
const hostGrace = time.Second

// Hostnames returns hosts without their ports, sorted, each once.
func Hostnames(hosts []string) []string {
	names := map[string]bool{}
	for _, host := range hosts {
		names[hostname(host)] = true
	}
	return slices.Sorted(maps.Keys(names))
}

func hostname(host string) string { return (&url.URL{Host: host}).Hostname() }

// Hosts returns all that Atoll answers for, as in a [Description].
func (m *Mode) Hosts(ctx context.Context) ([]string, error) {
	stored, err := m.storedHosts(ctx)
	hosts := []string{}
	for _, host := range slices.Concat(m.cfg.Transparent.Hosts, stored) {
		hosts = append(hosts, naming.Spellings(host)...)
	}
	slices.Sort(hosts)
	return slices.Compact(hosts), err
}

// answers reports whether one of [Mode.Hosts] matches. It reads the store only if it must, which
// during a sync would else be for each request.
func (m *Mode) answers(ctx context.Context, matches func(host string) bool) (bool, error) {
	if slices.ContainsFunc(m.cfg.Transparent.Hosts, matches) {
		return true, nil
	}
	known := m.stored.Load()
	if known != nil && time.Since(known.since) < hostGrace && slices.ContainsFunc(known.hosts, matches) {
		return true, nil
	}
	stored, err := m.storedHosts(ctx)
	return slices.ContainsFunc(stored, matches), err
}

// storedHosts are those that one state of the store adds, by [naming.Host].
type storedHosts struct {
	origins *store.Origins
	hosts   []string
	since   time.Time
}

func (m *Mode) storedHosts(ctx context.Context) ([]string, error) {
	if !m.cfg.Transparent.Stored {
		return nil, nil
	}
	origins, err := m.store.Catalog.Origins(ctx)
	if err != nil {
		return nil, err
	}
	known := m.stored.Load()
	if known == nil || known.origins != origins {
		known = &storedHosts{origins, hostsOf(origins, m.cfg), time.Now()}
		m.stored.Store(known)
	}
	return known.hosts, nil
}

func hostsOf(origins *store.Origins, cfg *config.Config) []string {
	hosts := slices.Collect(maps.Keys(origins.ArchiveHosts))
	for segment := range origins.Segments {
		if host, mirrored := cfg.Names().Upstream(segment); mirrored {
			hosts = append(hosts, host)
		}
	}
	return slices.DeleteFunc(hosts, func(host string) bool { return !config.ValidHost(host) || cfg.IsAddress(host) })
}
