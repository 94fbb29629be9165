package daemon

import (
	"crypto/x509"

	"github.com/atoll/atoll/cmd/atoll/internal/metrics"
)

// watchState has each scrape report the generation that is then in force.
func (d *daemon) watchState() {
	service := d.service
	d.metrics.Watch(func() metrics.State {
		g := d.current.Load()
		server, ca := g.certs.Chains()
		state := metrics.State{
			ConfigInForce: service.ConfigProblem() == "",
			Certificates:  map[string][]*x509.Certificate{"server": server, "ca": ca},
		}
		if disk, err := service.Store.Disk.Space(g.cfg.DiskReserve); err == nil {
			state.Disk = &disk
		}
		d.role.measure(&state, g)
		return state
	})
}
