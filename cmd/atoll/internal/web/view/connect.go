package view

import (
	"context"
	"fmt"
	"slices"

	"github.com/atoll/atoll/cmd/atoll/internal/setup"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/auth"
)

// Site is all that a client's config depends on.
func (v *Views) Site(ctx context.Context, ca []byte) (setup.Site, error) {
	status, err := v.status(ctx)
	if err != nil {
		return setup.Site{}, err
	}
	site := setup.Describe(v.cfg, ca, setup.HoldingsOf(status)).For(auth.RightsOf(ctx))
	site.Transparent, err = v.service.Transparent(ctx, v.cfg)
	return site, err
}

// Connection answers "How do I connect?" with what atoll setup prints.
type Connection struct {
	*setup.Result

	// Command is the one that prints it.
	Command Command `json:"command"`
}

// Connect returns a target's config for one of the site's addresses. With none given it
// takes the client's, unless that only leads to Atoll from the client's own machine.
func Connect(site setup.Site, client Client, target, address string) (*Connection, error) {
	if address == "" && !naming.Loopback(client.Served.Host) {
		address = client.Served.String()
	}
	result, err := setup.Render(target, site, setup.Options{Address: address})
	if problem.KindOf(err) == problem.Misuse {
		return nil, QueryError(err.Error())
	} else if err != nil {
		return nil, err
	}
	if !client.cfg.IsAddress(client.Address.Host) {
		warning := fmt.Sprintf("this page is open at %s, which is not among Atoll's addresses, so what follows leads to %s; "+
			"if clients cannot reach that, add theirs to addresses in the config", client.Address, result.Address)
		result.Warnings = slices.Insert(result.Warnings, 0, warning)
	}
	switch {
	case len(site.Addresses) == 1:
		address = ""
	case slices.Contains(site.Addresses, result.Address): // which a target that logs in only over HTTPS has changed
		address = result.Address
	}
	return &Connection{Result: result, Command: client.setupCommand(result.Target, address, site.Login)}, nil
}
