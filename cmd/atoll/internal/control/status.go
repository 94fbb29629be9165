package control

import (
	"context"
	"time"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
	"github.com/atoll/atoll/sync/airgap/push"
	"github.com/atoll/atoll/sync/report"
)

// Status is what atoll status and /api/v1/status say.
type Status struct {
	Version   string   `json:"version"`
	Daemon    bool     `json:"daemon"` // whether one runs
	Config    string   `json:"config"` // "" for the defaults
	Data      string   `json:"data"`   // the data folder
	Addresses []string `json:"addresses"`
	Offline   bool     `json:"offline"`

	Storage string   `json:"bucket,omitempty"`  // the bucket, if the content is in one
	Replica *Replica `json:"replica,omitempty"` // nil but on a replica

	// ConfigProblem says why the config on disk is not the one in force.
	ConfigProblem string `json:"configProblem,omitempty"`

	Sync   sync.State      `json:"sync"`
	GC     sync.GCState    `json:"gc"`
	Scrub  sync.ScrubState `json:"scrub"`
	Disk   store.Space     `json:"disk"`
	Charts []StoredChart   `json:"charts"`
	Images []StoredImage   `json:"images"`
	Files  []StoredFile    `json:"files"`

	// Signatures holds all that is under a signatures rule.
	Signatures []signature.Entry `json:"signatures"`

	// Wanted is what clients have missed while Atoll was offline, the latest first.
	Wanted []airgap.Miss `json:"wanted"`

	Inbox []airgap.InboxFile `json:"inbox"`
	// Push has an entry for each of pushTo.
	Push []push.State `json:"push"`

	// Unfinished holds the imports that are, and Gaps what stored charts are known to lack.
	Unfinished []report.Problem `json:"unfinished"`
	Gaps       []report.Problem `json:"gaps"`
	// Unstored is what pull-through has served without storing it.
	Unstored Unstored `json:"unstored"`
	// Quotas are the pulls that upstreams last said are left.
	Quotas []mirror.Quota `json:"quotas"`
	// Damage is what was found not to match its digest, and is not mended or was in the last week.
	Damage []store.Damaged `json:"damage"`
	// Notes are what a person should know of the stored content, and of what clients asked the proxy for.
	Notes []string `json:"notes"`
}

// Unstored counts the manifests and blobs since the daemon's start that had no room above the disk's reserve.
type Unstored struct {
	Count int64     `json:"count"`
	Last  time.Time `json:"last,omitzero"`
}

// Status describes the store. The config is the daemon's if there is one, and else cfg.
func (s *Service) Status(ctx context.Context, cfg *config.Config) (*Status, error) {
	if err := s.Store.Fresh(ctx); err != nil {
		return nil, err
	}
	status := &Status{Version: version.String(), Charts: []StoredChart{}, Images: []StoredImage{}, Notes: []string{}}
	if d := s.daemon.Load(); d != nil {
		cfg = d.Mirror.Config()
		status.Daemon = true
		status.ConfigProblem = d.ConfigProblem
	}
	status.Config = cfg.File
	status.Data = cfg.Data
	status.Offline = cfg.Offline
	if cfg.Storage.InBucket() {
		status.Storage = cfg.Storage.S3.String()
	}
	for _, address := range cfg.Addresses {
		status.Addresses = append(status.Addresses, address.String())
	}

	if err := s.addActivity(ctx, status, cfg); err != nil {
		return nil, err
	}
	var err error
	status.Disk, err = s.Store.Disk.Space(cfg.DiskReserve)
	if err != nil {
		return nil, err
	}
	if err := status.addStored(ctx, s.Store); err != nil {
		return nil, err
	}
	status.Damage, err = s.Store.Damage.List(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.addSignatures(ctx, status, cfg); err != nil {
		return nil, err
	}
	gaps, err := sync.KnownGaps(ctx, s.Store)
	if err != nil {
		return nil, err
	}
	status.Unfinished = gaps.Failures
	status.Gaps = gaps.Warnings
	status.Gaps = append(status.Gaps, s.unrewritable(ctx)...)
	status.Notes = append(status.Notes, s.transparentMode(cfg).Notes(ctx)...)
	return status, nil
}

// unrewritable returns the charts that the daemon leaves out of its indexes.
func (s *Service) unrewritable(ctx context.Context) []report.Problem {
	notes := report.NewCollector(nil)
	if d := s.daemon.Load(); d != nil {
		for _, p := range d.Mirror.Unrewritable(ctx) {
			notes.Warn(p.Subject, p.About(""))
		}
	}
	return notes.Report().Warnings
}
