package upstream

import (
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"
)

// PullQuota is Docker Hub's, as https://docs.docker.com/docker-hub/usage/pulls/ has it: a GET of
// a manifest is a pull, a HEAD is free, and both tell what is left.
type PullQuota struct {
	Limit  int
	Window time.Duration
	// Free says which manifests cost nothing, though they too are refused once no pull is left.
	// The docs count "one pull for each different architecture", and leave the rest open.
	Free func(path string) bool
	// Refills means that all pulls come back a Window after the last was spent, as Retry-After then says.
	Refills bool

	mu             sync.Mutex
	spent, refused int
	spentAt        time.Time
}

// Leave sets the number of pulls that are left.
func (q *PullQuota) Leave(pulls int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.spent = q.Limit - pulls
}

// Left returns the number of pulls that are left, and of the requests that were refused.
func (q *PullQuota) Left() (pulls, refused int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.Limit - q.spent, q.refused
}

// Enforce is the [Fault] for requests for manifests.
func (q *PullQuota) Enforce(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if q.admit(r, w.Header()) {
			next.ServeHTTP(w, r)
			return
		}
		refusal(http.StatusTooManyRequests, "TOOMANYREQUESTS", "You have reached your pull rate limit.").ServeHTTP(w, r)
	})
}

func (q *PullQuota) admit(r *http.Request, header http.Header) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.Refills && q.spent == q.Limit && time.Since(q.spentAt) >= q.Window {
		q.spent = 0
	}
	admitted := r.Method == http.MethodHead || q.spent < q.Limit
	switch {
	case !admitted:
		q.refused++
	case r.Method == http.MethodGet && (q.Free == nil || !q.Free(r.URL.Path)):
		q.spent++
		q.spentAt = time.Now()
	}
	if !admitted && q.Refills {
		header.Set("Retry-After", fmt.Sprint(math.Ceil((q.Window - time.Since(q.spentAt)).Seconds())))
	}
	header.Set("RateLimit-Limit", fmt.Sprintf("%d;w=%.0f", q.Limit, q.Window.Seconds()))
	header.Set("RateLimit-Remaining", fmt.Sprintf("%d;w=%.0f", q.Limit-q.spent, q.Window.Seconds()))
	return admitted
}

// Rate answers 429, with no word of when to come back, past a rate and a burst. So do Quay's
// nginx and ECR Public. Patterns that share the fault share the limit.
func Rate(perSecond float64, burst int) Fault {
	bucket := rate.NewLimiter(rate.Limit(perSecond), burst)
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if bucket.Allow() {
				next.ServeHTTP(w, r)
				return
			}
			refusal(http.StatusTooManyRequests, "TOOMANYREQUESTS", "Rate exceeded").ServeHTTP(w, r)
		})
	}
}

// Hide answers with a status and headers in place of each 404, as registries do that keep
// strangers from learning which names exist.
func Hide(status int, headers ...string) Fault {
	return func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			honest := httptest.NewRecorder()
			next.ServeHTTP(honest, r)
			if honest.Code == http.StatusNotFound {
				refusal(status, "UNAUTHORIZED", strings.ToLower(http.StatusText(status)), headers...).ServeHTTP(w, r)
				return
			}
			next.ServeHTTP(w, r)
		})
	}
}
