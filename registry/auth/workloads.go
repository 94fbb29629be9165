package auth

import (
	"crypto/x509"
	"log/slog"
	"net/http"
	"strings"

	"golang.org/x/time/rate"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/registry/auth/internal/workload"
)

// A refused token costs its sender nothing, so the lines that the log gets of them are paced.
const (
	refusalsLoggedPerSecond = 10
	refusalsLoggedAtOnce    = 100
)

// IssuerKeys carries the keys that were fetched for auth.oidc from one [Guard] to the next, so that
// a new config locks nobody out while an issuer is down. Its zero value is empty.
type IssuerKeys struct{ cache workload.KeyCache }

// workloads checks the tokens of the issuers in auth.oidc.
type workloads struct {
	*workload.Verifier

	log     *slog.Logger
	logPace *rate.Limiter
}

// newWorkloads returns nil if auth has no issuer. keys may be nil.
func newWorkloads(auth *config.Auth, keys *IssuerKeys, log *slog.Logger) *workloads {
	if keys == nil {
		keys = new(IssuerKeys)
	}
	verifier := workload.NewVerifier(auth.OIDC, &keys.cache, log) // with none, it forgets the last config's
	if len(auth.OIDC) == 0 {
		return nil
	}
	return &workloads{
		Verifier: verifier,
		log:      log,
		logPace:  rate.NewLimiter(refusalsLoggedPerSecond, refusalsLoggedAtOnce),
	}
}

// tokenIn returns the token that a password is, if it looks like one. So no user's password can have that form.
// Basic ends the user's name at its
// first colon, so where that is a workload's own, its rest comes in front of the password.
func tokenIn(password string) (string, bool) {
	token := strings.TrimSpace(password[strings.LastIndexByte(password, ':')+1:])
	return token, workload.LooksLikeToken(token)
}

// logRefusal leaves out the user's name, which means nothing and may be a misplaced secret.
func (w *workloads) logRefusal(r *http.Request, why error) {
	if w.logPace.Allow() {
		w.log.Warn("login failed: token refused", "client", clientOf(r), "reason", why)
	}
}

// issuerSums returns a sum of each entry of auth.oidc, by its name. It covers what
// files hold and not their paths, which may differ between replicas.
func issuerSums(key key, issuers []config.Issuer) map[string]string {
	sums := map[string]string{}
	for _, issuer := range issuers {
		parts := []string{"issuer", issuer.URL, issuer.Audience, issuer.KeysURL, issuer.CA}
		if issuer.KeysFile != "" {
			parts = append(parts, "keysFile")
		}
		for _, k := range issuer.Keys {
			der, _ := x509.MarshalPKIXPublicKey(k.Key) // the config takes no key that lacks this form
			parts = append(parts, string(der))
		}
		sum := key.sum(parts...)
		sums[issuer.Name] = string(sum[:])
	}
	return sums
}
