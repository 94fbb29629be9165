package upstream

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream/redact"
)

// Errors to test for with errors.Is.
var (
	// ErrNotFound is a 404 or a 410 for the very thing that was asked for.
	ErrNotFound error = problem.New(problem.Absent, "not found upstream")
	// ErrDenied is a 401 or a 403.
	ErrDenied error = problem.New(problem.Denied, "access denied")
	// ErrLimited is a 429, or a request that was not made since the host's limits forbid it.
	ErrLimited = errors.New("limited upstream")
	// ErrUnsupported is an API that the registry lacks.
	ErrUnsupported = errors.New("not supported upstream")
)

// errUnusable is what no client could pull from the upstream either, and so is as good as absent.
var errUnusable = errors.New("unusable")

// Gone reports whether the thing is not there to be had: [ErrNotFound], a host name
// that does not exist, or a refusal when there is no login, as buckets and Docker Hub answer.
func Gone(err error) bool { return errors.Is(err, ErrNotFound) || failureOf(err).gone }

// Removed reports whether a registry answers as it does for what has been deleted: [ErrNotFound],
// or a 401 to the token that it gives anyone. Unlike [Gone], it leaves out what a firewall can cause.
func Removed(err error) bool {
	f := failureOf(err)
	return errors.Is(err, ErrNotFound) || f.gone && f.status == http.StatusUnauthorized
}

// PrivateAddress reports whether err is the guard's refusal of a host on a private address.
func PrivateAddress(err error) bool { return errors.Is(err, errPrivate) }

// LoginRefused reports whether err is a 401 that objects to the login itself, and not to what it may read.
func LoginRefused(err error) bool { return failureOf(err).loginRefused }

// Temporary reports whether err is worth a later attempt with no change by a person:
// a network error, a 5xx, a 429 or a stall. A host name that does not exist is both
// Temporary and [Gone], since some resolvers say so of every name while cut off.
func Temporary(err error) bool {
	return failureOf(err).attempts > 0 || errors.Is(err, context.DeadlineExceeded)
}

// Reopens returns when the host that err comes from takes requests again, or the zero time.
func Reopens(err error) time.Time { return failureOf(err).reopens }

// Forbidden reports whether err is a 403, which is Artifactory's answer for a missing tag.
func Forbidden(err error) bool { return failureOf(err).status == http.StatusForbidden }

// How many attempts one call makes in all, by the kind of failure.
const (
	// attemptsLater is for what is slow to fail, or will not pass within seconds.
	attemptsLater = 1
	// attemptsStalled is low because each attempt takes the stall timeout.
	attemptsStalled = 2
	// attemptsUnreachable lets a call with no network fail in about a second.
	attemptsUnreachable = 3
	attemptsBusy        = 5
	// attemptsThrottled is high because the first ones are close together.
	attemptsThrottled = 9
)

// failure is every error that this package makes. It wraps no error of a lower
// layer, since those may quote secrets. Callers share it, so it is copied to be changed.
type failure struct {
	subject string
	problem string
	remedy  string
	flag    string // that of atoll push which does what the remedy says

	kind         error // a sentinel, or nil
	gone         bool
	loginRefused bool
	attempts     int // 0 if it takes a person

	// From the upstream's answer, if there was one.
	status     int
	answer     string // the status and the reason, in words
	why        reason // not redacted
	retryAfter time.Duration
	challenge  challenge
	// reopens is when a host that has closed takes requests again.
	reopens time.Time
}

func (f failure) Error() string { return f.value().Error() }

// As lets callers read a failure as Atoll's error value.
func (f failure) As(target any) bool {
	p, ok := target.(**problem.Error)
	if ok {
		*p = f.value()
	}
	return ok
}

func (f failure) value() *problem.Error {
	p := &problem.Error{Kind: problem.Failed, Subject: f.subject, Text: f.problem, Remedy: f.remedy}
	switch {
	case errors.Is(f.kind, ErrNotFound), errors.Is(f.kind, errUnusable):
		p.Kind = problem.Absent
	case f.attempts > 0 || errors.Is(f.kind, context.DeadlineExceeded):
		p.Kind = problem.Temporary
	case errors.Is(f.kind, ErrDenied):
		p.Kind = problem.Denied
	}
	return p
}

func (f failure) Unwrap() error { return f.kind }

// refused reports whether other credentials might change the answer.
func (f failure) refused() bool {
	return f.status == http.StatusUnauthorized || f.status == http.StatusForbidden
}

// permanent reports whether the upstream has answered, and would answer the same again.
func (f failure) permanent() bool { return f.status != 0 && f.attempts == 0 }

// rejected reports whether the upstream objects to the form of the request, so that
// asking in another way may work.
func (f failure) rejected() bool {
	return f.permanent() && f.status != http.StatusUnauthorized && !errors.Is(f.kind, ErrNotFound)
}

// failureOf returns the failure in err, or the zero failure.
func failureOf(err error) failure {
	f, _ := errors.AsType[failure](err)
	return f
}

func failf(format string, args ...any) failure {
	return failure{problem: fmt.Sprintf(format, args...)}
}

func (f failure) fix(format string, args ...any) failure {
	f.remedy = fmt.Sprintf(format, args...)
	return f
}

func (f failure) withAttempts(attempts int) failure {
	f.attempts = attempts
	return f
}

// asStepFailure is for a step on the way to the thing asked for, such as a token or a
// later page: that the step is missing does not mean that the thing is.
func asStepFailure(err error) error {
	f, ok := errors.AsType[failure](err)
	if !ok {
		return err
	}
	f.gone = false
	if !f.refused() {
		f.kind = nil
		f.status = 0
	}
	return f
}

// about puts the thing that was asked for in front of err, which may be nil.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	f, ok := errors.AsType[failure](err)
	if !ok {
		f = failure{problem: err.Error(), kind: err}
	}
	f.problem = redact.Line(f.value().Fix("").Error())
	f.subject = redact.Line(subject)
	f.remedy = redact.Line(f.remedy)
	return f
}

// Refused reports whether err comes of a 401 or a 403. An [ErrUnsupported] may then pass.
func Refused(err error) bool { return failureOf(err).refused() }
