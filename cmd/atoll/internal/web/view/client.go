package view

import (
	"net/http"

	"github.com/atoll/atoll/config"
)

// Client is how one request reached Atoll.
type Client struct {
	// Address is the one in use, and Served the one of the config whose charts it gets.
	Address, Served config.Address

	// CA means that HTTPS needs /ca.crt.
	CA bool

	cfg        *config.Config
	restricted bool
}

// ClientOf reads r's address. A proxy's headers can only choose among the config's, and a
// Host that is no plain name counts for nothing.
func ClientOf(r *http.Request, cfg *config.Config, hasCA bool) Client {
	scheme := "http"
	if r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https" {
		scheme = "https"
	}
	served := cfg.AddressFor(scheme, r.Host)
	c := Client{Address: served, Served: served, cfg: cfg, restricted: restricted(r.Context())}
	if forwarded := r.Header.Get("X-Forwarded-Host"); cfg.IsAddress(forwarded) {
		c.Address = cfg.AddressFor(scheme, forwarded)
	} else if direct, err := config.ParseAddress(scheme + "://" + r.Host); err == nil && direct.Host != served.Host {
		c.Address = direct
	}
	c.CA = hasCA && c.Address.Scheme == "https"
	return c
}
