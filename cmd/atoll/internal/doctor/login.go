package doctor

import (
	"cmp"
	"context"
	"os"

	"helm.sh/helm/v3/pkg/helmpath"
	"oras.land/oras-go/v2/registry/remote/auth"
	"oras.land/oras-go/v2/registry/remote/credentials"
)

// login finds out whether request succeeds, and with which login. That is kept for later requests.
func (e *exam) login(ctx context.Context, request func() error) bool {
	login, source, err := e.findLogin(ctx)
	if err != nil {
		e.add(checkLogin.warns("the logins of %s cannot be read (%v)", source, err).fix("repair its config.json or its credential helper"))
	}
	known := login != auth.EmptyCredential
	e.client.Credential = auth.StaticCredential(e.target.Host, login)
	e.client.Cache = auth.NewCache()
	who := cmp.Or(login.Username, "the token")

	switch err := request(); {
	case denied(err) && e.viaTransparent():
		return e.add(checkLogin.fails("Atoll answers for %s, and gets no login that it accepts", e.target.Host).fix(loginRemedy))
	case denied(err) && e.Username != "":
		return e.add(checkLogin.fails("the server refuses %s, from %s", who, source).
			fix("check the password and what that user may pull, and put a name with a $ in single quotes"))
	case denied(err) && known:
		return e.add(checkLogin.fails("the server refuses %s, from %s", who, source).
			fix("check the password and what that user may pull, and run docker login or helm registry login for %s again", e.target.Host))
	case denied(err):
		return e.add(checkLogin.fails("the server wants a login, and neither Docker nor Helm has one for %s", e.target.Host).
			fix("run docker login or helm registry login for it, or try one here with --username and --password-stdin"))
	case err != nil && statusOf(err) == 0:
		return e.add(e.readFailure(checkLogin, "a token", err))
	case known:
		return e.add(checkLogin.passes("as %s, from %s", who, source))
	default:
		return e.add(checkLogin.passes("none is needed to pull"))
	}
}

// findLogin returns the login that a client on this machine would send, and where it is from.
func (e *exam) findLogin(ctx context.Context) (login auth.Credential, source string, err error) {
	if e.Username != "" {
		return auth.Credential{Username: e.Username, Password: e.Password}, "the command line", nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored := func(store *credentials.DynamicStore, err error) (auth.Credential, error) {
		if err != nil {
			return auth.EmptyCredential, err
		}
		return store.Get(ctx, credentials.ServerAddressFromRegistry(e.target.Host))
	}
	login, err = stored(credentials.NewStoreFromDocker(credentials.StoreOptions{}))
	if err != nil || login != auth.EmptyCredential {
		return login, "Docker", err
	}
	helmFile := cmp.Or(os.Getenv("HELM_REGISTRY_CONFIG"), helmpath.ConfigPath("registry", "config.json"))
	login, err = stored(credentials.NewStore(helmFile, credentials.StoreOptions{}))
	return login, "Helm", err
}
