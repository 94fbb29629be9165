package certs

import (
	"path/filepath"

	"github.com/atoll/atoll/config"
)

// Dir returns the folder of Atoll's own CA in a data folder.
func Dir(data string) string { return filepath.Join(data, "tls") }

// CAFile returns the file of that CA's certificate.
func CAFile(data string) string { return filepath.Join(Dir(data), caCertName) }

// For returns the pair that cfg names under tls, or else [Own] for its addresses.
// data is the data folder in use, which a change of the config does not move.
func For(cfg *config.Config, data string) (*Source, error) {
	if cfg.TLS != (config.TLS{}) {
		source, err := Files(cfg.TLS.CertFile, cfg.TLS.KeyFile)
		if err != nil {
			return nil, &config.Error{Position: config.Position{File: cfg.File}, Problem: "tls: " + err.Error()}
		}
		return source, nil
	}
	var hosts []string
	for _, address := range cfg.Addresses {
		hosts = append(hosts, address.Hostname())
	}
	return Own(Dir(data), hosts)
}
