// Package view answers an operator's questions with the values that both the pages and /api/v1/ show.
//
// It asks no upstream, counts no pull, and writes only to the cache of renders. The verdicts on the store and on
// the sources come from the code of atoll verify, which also runs a source's exec; see [background] for how often.
package view

import (
	"path/filepath"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// Views looks at one store under one config. It is safe for concurrent use.
type Views struct {
	service   *control.Service
	mirror    *mirror.Mirror
	cfg       *config.Config
	store     *store.Store
	inspector *sync.Inspector
	anonymous *auth.Rights

	verify        background[*sync.Report]
	verifySources background[[]sync.SourceReport]
	trace         background[*sync.Traced]
}

// New returns the views of m's store and config.
func New(service *control.Service, m *mirror.Mirror) *Views {
	v := &Views{
		service:   service,
		mirror:    m,
		cfg:       m.Config(),
		store:     m.Store(),
		inspector: sync.NewInspector(m.Archives),
		anonymous: auth.Anonymous(m.Config()),
	}
	v.verify.work = func() (*sync.Report, error) { return sync.Verify(service.Background(), m, sync.Target{}) }
	v.verifySources.work = func() ([]sync.SourceReport, error) { return sync.VerifySources(service.Background(), m) }
	v.trace.work = func() (*sync.Traced, error) { return sync.Trace(service.Background(), m.Archives) }
	return v
}

// notFound returns a [store.ErrNotFound] in words of its own.
func notFound(format string, args ...any) error {
	return problem.New(problem.NotStored, format, args...)
}

func holdsCharts(r store.Repository) bool { return len(r.Charts) > 0 }

func (v *Views) needsLogin(repo string) bool { return !v.anonymous.MayPull(repo) }

// local drops the config's folder from a place such as /etc/atoll/atoll.yaml:12, or "output of helmfile at" that.
func (v *Views) local(place string) string {
	folder := filepath.Dir(v.cfg.File) + string(filepath.Separator)
	return strings.Replace(strings.TrimPrefix(place, folder), " at "+folder, " at ", 1)
}
