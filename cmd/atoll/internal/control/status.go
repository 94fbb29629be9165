package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
)

// Status is what atoll status and /api/v1/status say.
type Status struct {
	Version   string   `json:"version"`
	Daemon    bool     `json:"daemon"`
	Config    string   `json:"config"` // "" for the defaults
	Data      string   `json:"data"`
	Addresses []string `json:"addresses"`
	Offline   bool     `json:"offline"`

	Storage string   `json:"bucket,omitempty"` // the bucket, if the content is in one
	Replica *Replica `json:"replica,omitempty"`

	// ConfigProblem says why the config on disk is not the one in force.
	ConfigProblem string `json:"configProblem,omitempty"`

	Sync   sync.State    `json:"sync"`
	GC     sync.GCState  `json:"gc"`
	Disk   store.Space   `json:"disk"`
	Charts []StoredChart `json:"charts"`
	Images []StoredImage `json:"images"`

	// Wanted is what clients asked for in vain while Atoll was offline, the latest first.
	Wanted []sync.Wish `json:"wanted"`

	Inbox []sync.InboxFile `json:"inbox"`

	// Notes are what a person should know of the stored content.
	Notes []string `json:"notes"`
}

// StoredChart is a repository's charts.
type StoredChart struct {
	Name     string   `json:"name"`
	Versions []string `json:"versions"` // newest first
}

// StoredImage is a repository's images and other artifacts.
type StoredImage struct {
	Name string   `json:"name"`
	Tags []string `json:"tags"` // none if it is pulled by digest alone
}

// Status describes the store. The config is the daemon's if there is one, and else cfg.
func (s *Service) Status(ctx context.Context, cfg *config.Config) (*Status, error) {
	if err := s.Store.Fresh(ctx); err != nil {
		return nil, err
	}
	status := &Status{Version: version.String(), Charts: []StoredChart{}, Images: []StoredImage{}, Notes: []string{}}
	if d := s.daemon.Load(); d != nil {
		cfg, status.Daemon, status.ConfigProblem = d.Mirror.Config(), true, d.ConfigProblem
	}
	status.Config, status.Data, status.Offline = cfg.File, cfg.Data, cfg.Offline
	if cfg.Storage.InBucket() {
		status.Storage = cfg.Storage.S3.String()
	}
	for _, address := range cfg.Addresses {
		status.Addresses = append(status.Addresses, address.String())
	}

	var a activity
	var err error
	if s.Link == nil {
		a = s.activity(ctx)
	} else if a, status.Replica, err = s.leadersActivity(ctx); err != nil {
		return nil, err
	}
	status.Sync, status.GC, status.Wanted, status.Inbox = a.Sync, a.GC, a.Wanted, a.Inbox

	if status.Disk, err = s.Store.Space(); err != nil {
		return nil, err
	}
	_, clashes, err := s.Store.RootCharts(ctx) // first, since it reads the repositories side by side
	if err != nil {
		return nil, err
	}
	repos, err := s.Store.Repositories(ctx)
	if err != nil {
		return nil, err
	}
	for _, repo := range repos {
		contents, err := s.Store.Contents(ctx, repo)
		if err != nil {
			return nil, err
		}
		status.add(repo, contents)
	}
	for _, clash := range clashes {
		status.Notes = append(status.Notes, fmt.Sprintf("/index.yaml lists %s from %s, which was stored first; for %s, add the repository at its own path",
			clash.Name, clash.Keeper, strings.Join(clash.Others, " and ")))
	}
	return status, nil
}

func (status *Status) add(repo string, contents *store.Contents) {
	for _, c := range contents.StandIns {
		status.Notes = append(status.Notes, fmt.Sprintf("%s %s is the copy vendored in %s, since its upstream has none; it is served by exact version only",
			repo, c.Metadata.Version, c.Record.Chart.StandInFrom))
	}
	switch {
	case len(contents.Charts) > 0:
		status.Charts = append(status.Charts, StoredChart{Name: repo, Versions: contents.Versions()})
	case len(contents.StandIns) == 0:
		// Signatures' tags would outnumber the images'.
		tags := slices.DeleteFunc(append([]string{}, contents.ListedTags...), naming.AttachmentTag)
		status.Images = append(status.Images, StoredImage{Name: repo, Tags: tags})
	}
}
