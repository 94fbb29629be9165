package setup

import (
	"fmt"
	"strings"

	"github.com/atoll/atoll/config"
)

// clientAddress is [Target.chooseAddress], with HTTPS where the client's login needs that. Atoll's ports answer both.
func (t Target) clientAddress(site Site, wanted string) (config.Address, error) {
	address, err := t.chooseAddress(site, wanted)
	if !t.tlsLogin || !site.Login || address.Scheme != "http" {
		return address, err
	}
	address.Scheme = "https"
	if strings.Trim(address.Host, "[]") == address.Hostname() {
		address.Host += ":80"
	}
	return address, err
}

// chooseAddress returns the address that is wanted, or else the first that the client can use.
//
// For a node or a pod, loopback is itself and not Atoll, so such an address is taken only if there is no other.
func (t Target) chooseAddress(site Site, wanted string) (config.Address, error) {
	addresses := site.addresses()
	switch {
	case wanted == "" && t.runs == onWorkstation:
		return addresses[0], nil
	case wanted == "":
		return config.ForOtherMachines(addresses), nil
	}
	for _, address := range addresses {
		spelled := wanted
		if !strings.Contains(wanted, "://") {
			spelled = address.Scheme + "://" + wanted
		}
		if parsed, _ := config.ParseAddress(spelled); parsed == address {
			return address, nil
		}
	}
	return config.Address{}, fmt.Errorf("%q is not among Atoll's addresses; add it to addresses in the config, or pick one of %s", wanted, strings.Join(site.Addresses, ", "))
}

// addresses is for a site that has been checked.
func (s Site) addresses() []config.Address {
	addresses := make([]config.Address, len(s.Addresses))
	for i, text := range s.Addresses {
		addresses[i], _ = config.ParseAddress(text)
	}
	return addresses
}
