package upstream

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/atoll/atoll/mirror/internal/upstream/cached"
	"github.com/atoll/atoll/mirror/internal/upstream/credentials"
)

const (
	// verdictLifetime is how long a login counts as right or as wrong.
	verdictLifetime = time.Minute

	// maxVerdicts has room for one registry's logins in the config, in Docker and in Helm,
	// and for those that replace them.
	maxVerdicts = 16
)

// lockoutGuard keeps a wrong login from being sent once for every request. Nexus locks an account at its
// fourth failed login, and GitLab bans an address, from Git too, after 30. With it a wrong password costs
// two failed logins a minute, however many images need it. Classic chart repositories have no such guard.
// The zero lockoutGuard is ready for use.
type lockoutGuard struct {
	once     sync.Once
	turn     *semaphore.Weighted
	verdicts cached.Table[verdictKey, atomic.Pointer[verdict]]
}

type verdictKey struct {
	login   credentials.Login
	service string // who judges it
}

// verdict is what a service last thought of a login.
type verdict struct {
	refusal error // nil unless the login is wrong
	expires time.Time
}

func newVerdict(refusal error) *verdict {
	return &verdict{refusal: refusal, expires: time.Now().Add(verdictLifetime)}
}

func (v *verdict) current() bool { return v != nil && time.Now().Before(v.expires) }

// send calls use, which sends a login, unless that is known to be wrong. A login that has
// not been tried goes out with one request at a time. A 401 may be about the repository
// alone, so check decides: it sends the login and names none, as "docker login" does.
func (g *lockoutGuard) send(ctx context.Context, key verdictKey, use, check func() error) error {
	if key.login.Anonymous() {
		return use()
	}
	g.once.Do(func() {
		g.turn = semaphore.NewWeighted(1)
		g.verdicts = cached.NewTable[verdictKey, atomic.Pointer[verdict]](maxVerdicts)
	})
	held := g.verdicts.At(key)
	v := held.Load()
	if !v.current() {
		if err := g.turn.Acquire(ctx, 1); err != nil {
			return err
		}
		v = held.Load()
		if !v.current() {
			defer g.turn.Release(1)
			return tryLogin(held, use, check)
		}
		g.turn.Release(1)
	}
	if v.refusal != nil {
		return v.refusal
	}
	err := use()
	if unauthorized(err) {
		held.CompareAndSwap(v, nil) // it may have been revoked
	} else {
		held.CompareAndSwap(v, newVerdict(nil))
	}
	return err
}

// tryLogin returns the error of use, and stores the verdict. Only a check's 401 counts against
// the login, so that an outage does not make requests wait for each other.
func tryLogin(held *atomic.Pointer[verdict], use, check func() error) error {
	err := use()
	var refusal error
	if unauthorized(err) {
		refusal = check()
	}
	if !unauthorized(refusal) {
		refusal = nil
	}
	held.Store(newVerdict(refusal))
	return err
}

func unauthorized(err error) bool { return failureOf(err).status == http.StatusUnauthorized }
