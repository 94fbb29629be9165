package mirror

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// ErrOffline means that the work needs an upstream, and the config forbids that.
var ErrOffline error = problem.New(problem.Offline, "the config says offline: true, so no upstream is asked").
	Fix("remove that key, or use atoll verify to check what is stored")

// ErrNotFetched is what [Archives] answers for content that no sync has fetched.
var ErrNotFetched error = problem.New(problem.NotStored, "has not been fetched yet").Fix("run atoll sync")

func notFetched(subject string) error {
	return problem.New("", "%s %w", subject, ErrNotFetched)
}

// Temporary reports whether an error of this package may pass without a person's help.
func Temporary(err error) bool {
	return upstream.Temporary(err) || problem.KindOf(err) == problem.Temporary || errors.Is(err, store.ErrUnavailable)
}

// UnknownHost reports whether an error of this package is a host name that does not resolve.
func UnknownHost(err error) bool { return upstream.Gone(err) && upstream.Temporary(err) }

// PrivateAddress reports whether an error of this package is its refusal of a private host that the user has not named.
func PrivateAddress(err error) bool { return upstream.PrivateAddress(err) }

// Reopens returns when the upstream that an error of this package comes from takes requests again, or the zero time.
func Reopens(err error) time.Time { return upstream.Reopens(err) }

// localFailures are those of Atoll's own store, which say nothing of an upstream.
var localFailures = []problem.Kind{problem.Full, problem.Reserved, problem.Unavailable}

// LocalFailure reports whether err is Atoll's own trouble, and so no reason to do without a dependency.
func LocalFailure(ctx context.Context, err error) bool {
	return ctx.Err() != nil || slices.Contains(localFailures, problem.KindOf(err))
}

// about puts subject in front of err, which may be nil.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return problem.Of(err).About(subject)
}

// withoutSubject drops the name that an upstream's error begins with. The graph knows a better one.
func withoutSubject(err error) error { return about("", err) }

// alsoFix adds a remedy behind any that err has.
func alsoFix(err error, remedy string) error {
	p := problem.Of(err)
	return p.Fix("%s", strings.TrimPrefix(p.Remedy+"; "+remedy, "; "))
}
