package mirror

import (
	"io/fs"
	"net/url"
	"path/filepath"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/chartfile"
	"github.com/atoll/atoll/mirror/internal/upstream"
	"github.com/atoll/atoll/registry/store"
)

// A source can name content that is elsewhere: a Git repository, a file or an OCI artifact. For each,
// a method of [Session] fetches it, and hides one of [Archives] that reads what was last fetched.

// ErrNotFetched is what [Archives] answers for content that no sync has fetched.
var ErrNotFetched error = problem.New(problem.NotStored, "has not been fetched yet").Fix("run atoll sync")

func notFetched(subject string) error {
	return problem.New("", "%s %w", subject, ErrNotFetched)
}

// about puts subject in front of err, which may be nil.
func about(subject string, err error) error {
	if err == nil {
		return nil
	}
	return problem.Of(err).About(subject)
}

func (a *Archives) cacheFolder(name string) string {
	return filepath.Join(a.store.Disk.CacheDir(), name)
}

// viaURL keeps a stranger from having a host's login sent in the clear, by naming it with http://.
// A host that the user names is listed.
func (s *Session) viaURL(u *url.URL, namedBy string) upstream.Via {
	via := s.via(namedBy)
	if namedBy == "" && s.origin == store.PulledThrough {
		return via // a client names it, and not the user
	}
	host := naming.URLHost(u)
	if namedBy == "" {
		s.ListHost(host)
	}
	if namedBy == "" && u.Scheme == "ssh" { // its settings go by its name alone
		s.ListHost(naming.Host(u.Hostname()))
	}
	if u.Scheme == "http" && namedBy != "" && namedBy != host && s.cfg.Upstreams[host].URL == nil {
		via.Access = upstream.Anonymous
	}
	return via
}

// PackChart is [ReadChart] for a chart's folder or archive in fsys. A dependency that is another
// folder must be in fsys too.
func PackChart(fsys fs.FS, name string) ([]byte, error) { return chartfile.Open(fsys, name) }
