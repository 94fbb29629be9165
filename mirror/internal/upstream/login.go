package upstream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/command"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
	"github.com/atoll/atoll/mirror/internal/upstream/helm"
)

// loginLifetime is how long a login with no ttl is used, unless it is refused first.
const loginLifetime = 5 * time.Minute

// source is where a target's login comes from.
type source int

const (
	fromNowhere source = iota
	fromConfig
	fromRegistryLogins // "docker login" and "helm registry login"
	fromHelmRepository // "helm repo add"
)

// login is what a source held when it was read.
type login struct {
	credentials.Login
	source source

	// problem says why the user's own logins could not be read. It is no error, since
	// a broken credential helper must not stand in the way of public content.
	problem string
}

// optional reports whether to go on without l once it is refused. A forgotten
// "docker login" that has expired must not stand in the way of public content.
func (l *login) optional() bool { return l.source == fromRegistryLogins && !l.Anonymous() }

type loginKey struct {
	host     string
	source   source
	helmRepo string
}

func (t target) hasLogin() bool { return credentials.Present(t.settings.Credentials) }

func (t target) loginKey(registry bool) loginKey {
	switch {
	case t.access >= Configured && t.hasLogin():
		return loginKey{host: t.host, source: fromConfig}
	case t.access == WithLogins && registry:
		return loginKey{host: t.host, source: fromRegistryLogins}
	case t.access == WithLogins && t.helmRepo != nil:
		return loginKey{host: t.host, source: fromHelmRepository, helmRepo: t.helmRepo.String()}
	}
	return loginKey{}
}

// login returns the login for t. If refused is not nil, its source is read again.
func (p *Pool) login(ctx context.Context, t target, registry bool, refused *login) (*login, error) {
	key := t.loginKey(registry)
	if key.source == fromNowhere {
		return &login{}, nil
	}
	return p.logins.At(key).Get(ctx, refused, func(*login) (login, time.Duration, error) {
		read, err := p.readLogin(ctx, t, key.source, cmp.Or(refused, &login{}).Login)
		l := login{Login: read, source: key.source}
		if err != nil && key.source == fromConfig {
			return l, 0, credentialsFailure(t, err)
		}
		if err != nil {
			l.problem = err.Error()
		}
		if c := t.settings.Credentials; len(c.Exec) > 0 {
			return l, c.TTL, nil
		}
		return l, loginLifetime, nil
	})
}

// changedLogin reads the source of a refused login again, and returns what it holds
// now, or nil if that is the same.
func (p *Pool) changedLogin(ctx context.Context, t target, registry bool, refused *login) (*login, error) {
	current, err := p.login(ctx, t, registry, refused)
	if err != nil || current.Login == refused.Login {
		return nil, err
	}
	return current, nil
}

func (p *Pool) readLogin(ctx context.Context, t target, from source, refused credentials.Login) (credentials.Login, error) {
	reader := credentials.Reader{Timeout: execTimeout}
	hosts := []string{t.host}
	if t.settings.URL != nil {
		hosts = []string{naming.URLHost(t.settings.URL), t.host}
	}
	switch from {
	case fromConfig:
		return reader.Configured(ctx, t.settings.Credentials, hosts)
	case fromRegistryLogins:
		return reader.Stored(ctx, hosts, refused)
	}
	entry, err := helm.FindRepository(t.helmRepo)
	return credentials.Login{Username: entry.Username, Password: entry.Password}, err
}

func credentialsFailure(t target, err error) failure {
	f := failf("credentials for %s: %v", t.host, err)
	switch {
	case errors.Is(err, config.ErrEmptyFile):
		return f.withAttempts(attemptsUnreachable)
	case errors.Is(err, command.ErrTimeout):
		return f.withAttempts(attemptsLater)
	}
	return f
}
