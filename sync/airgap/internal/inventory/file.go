package inventory

import (
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

func (inv *Inventory) addFile(url string, d digest.Digest, state string) error {
	name, err := naming.ParseFile(url)
	if err != nil {
		return err
	}
	inv.Held[Held{Repo: name.Stored(), Tag: name.Tag(), Digest: d, State: state, File: name.String()}] = true
	return d.Validate()
}

func (inv *Inventory) hasFiles() bool {
	for held := range inv.Held {
		if held.File != "" {
			return true
		}
	}
	return slices.ContainsFunc(inv.Wanted, func(w Miss) bool { return w.Kind == File })
}
