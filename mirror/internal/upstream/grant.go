package upstream

import (
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// grant is the authority with which a request is sent. The zero grant is none.
type grant struct {
	header    string    // the value of Authorization
	challenge challenge // what it answers
	login     *login    // what it stems from; nil if no source was asked

	// withheld says why the login was not used after all.
	withheld string
	// forbidsMissing says of a token whether, while it was new, a signature's tag was answered with 403.
	forbidsMissing *atomic.Bool
}

func (g grant) isToken() bool { return g.forbidsMissing != nil }

// identified reports whether there is a login, even one that could not be used.
func (g grant) identified() bool {
	return g.login != nil && (!g.login.Anonymous() || g.login.problem != "")
}

// secrets returns what t must not be quoted as saying.
func (g grant) secrets(t target) []string {
	_, token, _ := strings.Cut(g.header, " ")
	secrets := append(redact.InURL(t.url), token)
	if g.login != nil {
		secrets = slices.Concat(secrets, g.login.Secrets())
	}
	return secrets
}

// remedy says what to do when t refuses the grant.
func (g grant) remedy(t target) string {
	set := fmt.Sprintf("set credentials for %s under upstreams", t.host)
	switch {
	case g.withheld != "":
		return g.withheld
	case g.identified() && g.login.problem != "":
		return g.login.problem + ", or " + set
	case g.identified() && g.login.source == fromConfig:
		return fmt.Sprintf("check the name, and the credentials for %s under upstreams", t.host)
	case g.identified() && g.login.source != fromNowhere:
		return fmt.Sprintf("your Docker or Helm login for %s was not enough: log in again, or %s", t.host, set)
	case t.signed():
		return "the signature in the URL may have expired, or this machine's clock may be wrong"
	case t.access == Anonymous && t.hasLogin() && t.unencrypted():
		return fmt.Sprintf("no credentials were sent over plain HTTP: to allow that, set url: http://%s for %s under upstreams", t.url.Host, t.host)
	case t.access == Anonymous:
		return fmt.Sprintf("check the name; to fetch with a login, name %s in onDemand and %s", t.host, set)
	}
	return "check the name, or " + set
}
