package auth

import (
	"errors"
	"fmt"
	"net/http"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/internal/transparent"
)

var (
	errClosed   = errors.New("this route is closed, since it does not say what right it needs")
	errPullOnly = errors.New("this token is for pulling only; ask /token for one with push in its scope")
)

// Denial is the guard's refusal of a request. It depends on the config and the request alone, and
// so tells nothing of what is stored.
type Denial struct {
	admission *admission
	needs     Right
	what      string // "" where no rule has a say
	pullOnly  bool
}

// ServeHTTP asks for a login, or tells a user that it is not enough.
func (d *Denial) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	g := d.admission.guard
	switch {
	case d.pullOnly:
		g.challenge(w, r, d.needs, errPullOnly)
	case d.needs == closed, d.admission.caller.name != "":
		forbid(w, r, "%v", d)
	case transparent.Is(r):
		g.challenge(w, r, d.needs, errors.New("this is Atoll, which needs a login; put it in the proxy's URL, as in http://USER:PASSWORD@HOST:PORT, or give it to the client for this host"))
	default:
		g.challenge(w, r, d.needs, d)
	}
}

func (d *Denial) Error() string {
	user := d.admission.caller.name
	cfg := d.admission.guard.cfg
	action := "pull"
	if d.needs == Push {
		action = "push or delete"
	}
	switch {
	case d.needs == closed:
		return errClosed.Error()
	case user == "":
		return d.loginNeeded()
	case d.needs == Admin:
		return fmt.Sprintf("user %q is no admin; add the name to auth.admin in Atoll's config", user)
	case d.what == everything:
		return fmt.Sprintf("user %q may not %s everything, as this route needs; use an admin's login", user, action)
	case d.what != "" && cfg.HasRules():
		return fmt.Sprintf("user %q may not %s %s; add the name to a rule for it under auth.rules in Atoll's config", user, action, d.what)
	case d.needs == Push:
		return fmt.Sprintf("user %q may not %s; add the name to auth.push in Atoll's config", user, action)
	case config.IsWorkload(user):
		return fmt.Sprintf("user %q may not pull; a workload has only the rights that are given to it, so add the name to a rule under auth.rules in Atoll's config", user)
	default:
		return fmt.Sprintf("user %q may not pull", user)
	}
}

func (d *Denial) loginNeeded() string {
	subject := "this registry"
	switch {
	case d.needs == Ping && d.admission.rights.hasSomeUnder(Pull, ""):
		return "this route needs a token; /token gives one for pulling with no login"
	case d.needs == Admin:
		subject = "an admin's action"
	case d.needs == Push:
		subject = "a push or a delete"
	case d.what != "":
		subject = "a pull of " + d.what
	}
	return subject + " needs a login; use docker login, helm registry login, or your client's user name and password"
}
