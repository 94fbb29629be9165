package upstream

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

// Quota is what a registry last said of the pulls that it allows. A pull is a GET of a manifest.
type Quota struct {
	Host string `json:"host"`
	// Login means that it is the quota of a login, and not that of this machine's address.
	Login bool `json:"login"`
	// Limit and Window, in seconds, are 0 if the registry does not say.
	Limit     int       `json:"limit"`
	Window    int       `json:"window"`
	Remaining int       `json:"remaining"`
	Seen      time.Time `json:"seen"`
	// Reopens is when a spent quota has pulls again at the latest, if that is known.
	Reopens time.Time `json:"reopens,omitzero"`
}

// String describes it, like "docker.io has 76 of 100 pulls in 6h left with no login".
func (q Quota) String() string {
	left := fmt.Sprintf("%d of %s", q.Remaining, q.size())
	if q.Limit == 0 {
		left = fmt.Sprintf("%d pulls", q.Remaining)
	}
	who := "no login"
	if q.Login {
		who = "your login"
	}
	text := fmt.Sprintf("%s has %s left with %s", q.Host, left, who)
	if time.Now().Before(q.Reopens) {
		text += ", and reopens by " + clockTime(q.Reopens)
	}
	return text
}

func (q Quota) size() string {
	switch {
	case q.Limit == 0:
		return "pulls"
	case q.Window == 0:
		return fmt.Sprintf("%d pulls", q.Limit)
	}
	return fmt.Sprintf("%d pulls in %s", q.Limit, shortDuration(time.Duration(q.Window)*time.Second))
}

// shortDuration writes 6h for 6h0m0s.
func shortDuration(d time.Duration) string {
	return strings.NewReplacer("h0m0s", "h", "m0s", "m").Replace(d.String())
}

// quota keeps track of one registry's [Quota] for one account.
type quota struct {
	// prefetching is held by the one request at a time that spends a pull on what nobody asked for.
	prefetching *semaphore.Weighted

	mu       sync.Mutex
	answered bool // whether a request for a manifest was, with a quota or without
	reported bool
	last     Quota
	highest  int // the most that was left, which stands in for a limit that is not given
	// closedUntil says, by method, how long the registry is not to be asked for a manifest.
	closedUntil map[string]time.Time
}

func newQuota() *quota {
	return &quota{prefetching: semaphore.NewWeighted(1), closedUntil: map[string]time.Time{}}
}

// lock takes mu, and forgets a quota of which nothing was heard for a whole window.
func (q *quota) lock() {
	q.mu.Lock()
	window := cmp.Or(time.Duration(q.last.Window)*time.Second, longestClosure)
	if q.reported && time.Since(q.last.Seen) > window && time.Now().After(q.last.Reopens) {
		q.answered = false
		q.reported = false
		q.highest = 0
	}
}

// current returns the quota, if the registry reports one.
func (q *quota) current() (_ Quota, reported bool) {
	q.lock()
	defer q.mu.Unlock()
	return q.last, q.reported
}

func (q *quota) known() bool {
	q.lock()
	defer q.mu.Unlock()
	return q.answered
}

func (q *quota) spent() bool {
	last, reported := q.current()
	return reported && last.Remaining == 0
}

// overHalfLeft reports whether more than half is left, or there is no quota.
func (q *quota) overHalfLeft() bool {
	q.lock()
	defer q.mu.Unlock()
	return !q.reported || 2*q.last.Remaining > max(q.last.Limit, q.highest)
}

func (q *quota) closed(method string) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return time.Now().Before(q.closedUntil[method])
}

// note takes in the answer to a request for a manifest. It returns the quota, if the answer has one.
func (q *quota) note(of account, method string, sent time.Time, resp *http.Response) (_ Quota, reported bool) {
	news, reported := quotaIn(resp.Header)
	news.Host = of.host
	news.Login = of.login

	q.lock()
	defer q.mu.Unlock()
	q.answered = q.answered || reported || resp.StatusCode == http.StatusOK
	if !reported {
		return news, false
	}
	refused := resp.StatusCode == http.StatusTooManyRequests && news.Remaining == 0
	told := refused && retryAfter(resp.Header) > 0
	switch {
	case told:
		q.closedUntil[method] = news.Reopens
	case news.Remaining == 0 && q.last.Reopens.After(news.Seen) && q.last.Reopens.Before(news.Reopens):
		news.Reopens = q.last.Reopens // the window began with the first such answer
	}
	if refused && !told && method == http.MethodHead { // there is no free way to ask, so ask seldom
		q.closedUntil[method] = news.Seen.Add(maxRetryAfter)
		if !news.Reopens.IsZero() && news.Reopens.Before(q.closedUntil[method]) {
			q.closedUntil[method] = news.Reopens
		}
	}

	// Answers overtake each other, so more pulls count only from a request that went after the last report.
	if !q.reported || news.Remaining <= q.last.Remaining || sent.After(q.last.Seen) {
		q.last = news
	}
	if q.last.Remaining > 0 {
		clear(q.closedUntil)
	}
	q.reported = true
	q.highest = max(q.highest, news.Remaining)
	return q.last, true
}

// spentFailure says when the quota reopens, and how to get a larger one.
func (q *quota) spentFailure() failure {
	last, _ := q.current()
	f := failf("the quota of %s at %s is spent", last.size(), last.Host).withAttempts(attemptsLater)
	f.status = http.StatusTooManyRequests
	f.kind = ErrLimited
	f.reopens = last.Reopens
	if last.Login {
		f = f.fix("a paid plan, or a stand-in under upstreams, has a higher one")
	} else {
		f = f.fix("a login raises it: set credentials for %s under upstreams", last.Host)
	}
	if last.Reopens.IsZero() {
		return f
	}
	f.problem += ", and reopens by " + clockTime(last.Reopens)
	if wait := time.Until(last.Reopens); wait <= maxRetryAfter {
		f.attempts = attemptsBusy
		f.retryAfter = wait
	}
	return f
}

// clockTime writes a time as no earlier than it is.
func clockTime(t time.Time) string {
	return t.Add(time.Minute - 1).Local().Format("2006-01-02 15:04 MST")
}

// prefetch waits until the caller is the only one to spend a pull that nobody asked for, and
// fails unless the quota can afford that.
func (q *quota) prefetch(ctx context.Context) (release func(), err error) {
	if _, reported := q.current(); !reported {
		return func() {}, nil
	}
	release, err = acquire(ctx, q.prefetching)
	if err != nil {
		return nil, err
	}
	if !q.overHalfLeft() {
		release()
		return nil, failure{problem: "half of the quota is spent", kind: ErrLimited}.withAttempts(attemptsLater)
	}
	return release, nil
}
