package upstream

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// longestClosure bounds how long a host that asks for a pause is left alone.
const longestClosure = 24 * time.Hour

// account is whom a host counts requests against: a login, or else this machine's address.
type account struct {
	identity
	login bool
}

func accountOf(t target, g grant) account {
	return account{t.identity(), g.login != nil && !g.login.Anonymous() && g.withheld == ""}
}

// accessKey is a level of access at a host. Only its requests show which account it is.
type accessKey struct {
	identity
	access Access
}

// limits are what one host has shown of its limits for one account.
type limits struct {
	once  sync.Once
	quota *quota
	// Registries allow fewer pulls and tag lists than other requests, so each has a pace of
	// its own. A pull must keep to that of the others too.
	pulls, tagLists, others *throttle
	turns                   *turns
}

func (p *Pool) limitsOf(of account) *limits {
	l := p.limits.At(of)
	l.prepare(p.options.RetryDelay)
	return l
}

func (l *limits) prepare(unit time.Duration) {
	l.once.Do(func() {
		l.quota = newQuota()
		l.pulls = newThrottle(unit)
		l.tagLists = newThrottle(unit)
		l.others = newThrottle(unit)
		l.turns = newTurns()
	})
}

// Quotas returns those that registries have reported, sorted by host.
func (p *Pool) Quotas() []Quota {
	var all []Quota
	for _, l := range p.limits.All() {
		l.prepare(p.options.RetryDelay)
		if q, reported := l.quota.current(); reported {
			all = append(all, q)
		}
	}
	slices.SortFunc(all, func(a, b Quota) int { return cmp.Or(cmp.Compare(a.Host, b.Host), a.Seen.Compare(b.Seen)) })
	return all
}

// throttlesFor returns those that a request must pass. The first is the one that its 429 is about.
func (l *limits) throttlesFor(t target, r request) []*throttle {
	switch {
	case r.pull(t):
		return []*throttle{l.pulls, l.others}
	case r.registry && strings.HasSuffix(t.url.Path, "/tags/list"):
		return []*throttle{l.tagLists}
	}
	return []*throttle{l.others}
}

// send makes one request, within the host's quota and at its pace. An answer that is of no
// use to r comes back as a failure.
func (p *Pool) send(ctx context.Context, t target, r request, g grant) (*answer, error) {
	l := p.limitsOf(accountOf(t, g))
	if r.prefetch && r.pull(t) {
		release, err := l.quota.prefetch(ctx)
		if err != nil {
			return nil, err
		}
		defer release()
	}

	throttles := l.throttlesFor(t, r)
	rounds := make([]int, len(throttles))
	err := p.checkQuota(ctx, t, r, g, l.quota)
	for i := 0; i < len(throttles) && err == nil; i++ {
		rounds[i], err = throttles[i].wait(ctx, r.background)
	}
	if err != nil {
		return nil, err
	}

	sent := time.Now()
	resp, err := p.roundTrip(ctx, t, r, g)
	if err != nil {
		return nil, err
	}
	spent := r.forManifest(t) && p.noteQuota(t, r, g, sent, resp)
	a, err := r.answerOf(t, g, resp)
	f := failureOf(err)
	switch {
	case f.status != http.StatusTooManyRequests:
		for i, th := range throttles {
			th.accepted(rounds[i])
		}
		return a, err
	case spent:
		return nil, l.quota.spentFailure()
	}
	for _, th := range throttles[1:] {
		th.noteSharedRefusal()
	}
	return nil, throttles[0].refused(rounds[0], f.throttled())
}

// noteQuota reports whether an answer says that no pull is left.
func (p *Pool) noteQuota(t target, r request, g grant, sent time.Time, resp *http.Response) (spent bool) {
	of := accountOf(t, g)
	if resp.StatusCode != http.StatusUnauthorized {
		p.loggedIn.At(accessKey{t.identity(), t.access}).Store(of.login)
	}
	q, reported := p.limitsOf(of).quota.note(of, r.method, sent, resp)
	if reported {
		p.options.Traffic.Reported(q)
	}
	return reported && q.Remaining == 0
}

// checkQuota fails for a request that a spent quota would have refused. Unless the registry has
// said how long to wait, a HEAD asks it first: that is free, pulls come back bit by bit, and
// Docker Hub does not count those of some publishers.
func (p *Pool) checkQuota(ctx context.Context, t target, r request, g grant, q *quota) error {
	switch {
	case !r.forManifest(t):
		return nil
	case q.closed(r.method):
		return q.spentFailure()
	case !r.pull(t) || !q.spent():
		return nil
	}
	r.method = http.MethodHead
	a, err := p.send(ctx, t, r, g)
	if failureOf(err).rejected() {
		return nil
	}
	if err != nil {
		return err
	}
	a.discard()
	if news, reported := quotaIn(a.header); reported && news.Remaining == 0 {
		return q.spentFailure()
	}
	return nil
}

// throttled returns a 429 as one that a throttle looks after.
func (f failure) throttled() failure {
	f.kind = ErrLimited
	if f.retryAfter == 0 {
		f.attempts = attemptsThrottled
		return f
	}
	f.reopens = time.Now().Add(min(f.retryAfter, longestClosure))
	if f.retryAfter > maxRetryAfter {
		f.problem += fmt.Sprintf(" and asks for a wait of %s, so it is left alone until %s", shortDuration(f.retryAfter), clockTime(f.reopens))
		f.retryAfter = 0
		f.attempts = attemptsLater
	}
	return f
}
