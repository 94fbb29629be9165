package control

import (
	"context"
	"os"
	"os/user"
	"strconv"

	"github.com/atoll/atoll/registry/audit"
)

// Audit reads one page of the audit log.
var Audit = Op[audit.Query, *audit.Page]{name: "audit", onlyReads: true, run: func(ctx context.Context, j job, q audit.Query) (*audit.Page, error) {
	return j.Store.Audit.Read(ctx, q)
}}

// thisUser returns who runs this process. A user with no name, as in a container, goes by number.
func thisUser() audit.Actor {
	id := strconv.Itoa(os.Getuid())
	actor := audit.Actor{Kind: audit.Command, User: id, UID: id, SudoUser: os.Getenv("SUDO_USER")}
	if known, err := user.LookupId(id); err == nil {
		actor.User = known.Username
	}
	return actor
}
