// Package view answers an operator's questions with the values that both the pages and
// /api/v1/ show. It only reads: it asks no upstream, and counts no pull.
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
}

// New returns the views of m's store and config.
func New(service *control.Service, m *mirror.Mirror) *Views {
	return &Views{
		service: service, mirror: m, cfg: m.Config(), store: m.Store(),
		inspector: sync.NewInspector(m.Archives), anonymous: auth.Anonymous(m.Config()),
	}
}

// notFound returns a [store.ErrNotFound] in words of its own.
func notFound(format string, args ...any) error {
	return problem.New(problem.NotStored, format, args...)
}

func holdsCharts(r store.Repository) bool { return len(r.Charts) > 0 }
func holdsImages(r store.Repository) bool {
	return len(r.Charts)+len(r.Fallbacks) == 0 && !r.OnlyFiles()
}

// local drops the config's folder from a place such as /etc/atoll/atoll.yaml:12.
func (v *Views) local(place string) string {
	return strings.TrimPrefix(place, filepath.Dir(v.cfg.File)+string(filepath.Separator))
}
