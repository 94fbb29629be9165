package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/cmd/atoll/internal/version"
	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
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
	Daemon    bool     `json:"daemon"`
	Config    string   `json:"config"` // "" for the defaults
	Data      string   `json:"data"`
	Addresses []string `json:"addresses"`
	Offline   bool     `json:"offline"`

	Storage string   `json:"bucket,omitempty"` // the bucket, if the content is in one
	Replica *Replica `json:"replica,omitempty"`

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

// unstoredWarningTime is how long after the last of them there is a warning.
const unstoredWarningTime = 24 * time.Hour

// StoredChart is a repository's charts.
type StoredChart struct {
	Name     string   `json:"name"`
	Versions []string `json:"versions"`      // newest first
	OCI      bool     `json:"oci,omitempty"` // its upstream is a registry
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
	status.Config = cfg.File
	status.Data = cfg.Data
	status.Offline = cfg.Offline
	if cfg.Storage.InBucket() {
		status.Storage = cfg.Storage.S3.String()
	}
	for _, address := range cfg.Addresses {
		status.Addresses = append(status.Addresses, address.String())
	}

	var a activity
	var err error
	if s.Link == nil {
		a = s.activity(ctx, cfg)
	} else if a, status.Replica, err = s.leadersActivity(ctx, cfg); err != nil {
		return nil, err
	}
	status.Sync = a.Sync
	status.GC = a.GC
	status.Scrub = a.Scrub
	status.Wanted = a.Wanted
	status.Inbox = a.Inbox
	status.Push = append([]push.State{}, a.Push...)
	status.Unstored = a.Unstored
	status.Quotas = a.Quotas

	if status.Disk, err = s.Store.Disk.Space(cfg.DiskReserve); err != nil {
		return nil, err
	}
	repos, err := s.Store.Catalog.All(ctx)
	if err != nil {
		return nil, err
	}
	for _, repo := range repos {
		status.add(repo.Name, repo.Contents)
	}
	status.Files, err = storedFiles(ctx, s.Store)
	if err != nil {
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
	_, clashes := store.RootCharts(repos)
	for _, clash := range clashes {
		status.Notes = append(status.Notes, fmt.Sprintf("/index.yaml lists %s from %s, which was stored first; for %s, add the repository at its own path",
			clash.Name, clash.Keeper, strings.Join(clash.Others, " and ")))
	}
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

func (status *Status) add(repo string, contents *store.Contents) {
	for _, c := range contents.Fallbacks {
		status.Notes = append(status.Notes, fmt.Sprintf("%s %s is the copy vendored in %s, since its upstream did not give it; it is served by exact version only",
			repo, c.Metadata.Version, c.Record.Chart.VendoredIn))
	}
	switch {
	case len(contents.Charts) > 0:
		status.Charts = append(status.Charts, StoredChart{Name: repo, Versions: contents.Versions(), OCI: slices.ContainsFunc(contents.Charts, fromRegistry)})
	case len(contents.Fallbacks) == 0 && !contents.OnlyFiles():
		// Signatures' tags would outnumber the images'.
		tags := slices.DeleteFunc(append([]string{}, contents.ListedTags...), naming.AttachmentTag)
		status.Images = append(status.Images, StoredImage{Name: repo, Tags: tags})
	}
}

func fromRegistry(chart *store.Chart) bool {
	if !chart.Record.FromUpstream() {
		return false
	}
	repo, err := naming.ParseChartRepo(chart.Record.Chart.Repository)
	return err == nil && repo.OCI()
}

// Problems returns those of the last sync, with those of the last pushes, the storage, the unfinished imports, and the gaps that it did not tell of.
func (status *Status) Problems() (failures, warnings []report.Problem) {
	last := cmp.Or(status.Sync.Last, &sync.Report{})
	told := map[string]bool{}
	for _, p := range slices.Concat(last.Failures, last.Warnings) {
		told[p.Subject] = true
	}
	gaps := slices.DeleteFunc(slices.Clone(status.Gaps), func(gap report.Problem) bool { return told[gap.Subject] })
	notes := report.NewCollector(nil)
	sync.TellDamage(notes, status.Damage)
	status.warnOfReserve(notes)
	status.warnOfWithheld(notes)
	if status.Scrub.Failure != "" {
		notes.Fail("scrub", errors.New(status.Scrub.Failure))
	}
	storage := notes.Report()
	failures = slices.Concat(storage.Failures, status.Unfinished, last.Failures)
	warnings = slices.Concat(storage.Warnings, last.Warnings, gaps)
	for _, state := range status.Push {
		failures = append(failures, ofPush(state.To, state.Failures)...)
		warnings = append(warnings, ofPush(state.To, state.Warnings)...)
	}
	return failures, warnings
}

func (status *Status) warnOfReserve(to *report.Collector) {
	disk := status.Disk
	state := fmt.Sprintf("%s is free, and its reserve is %s", humanize.Bytes(uint64(disk.Free)), humanize.Bytes(uint64(disk.Reserve)))
	remedy := problem.Of(store.ErrReserve).Remedy
	switch {
	case time.Since(status.Unstored.Last) < unstoredWarningTime:
		to.Warn("disk", problem.New(problem.Reserved, "%s, so pull-through has streamed %s without storing, the last %s; they will be missing offline",
			state, english.Plural(int(status.Unstored.Count), "file", ""), humanize.Time(status.Unstored.Last)).Fix("%s", remedy))
	case disk.Free < disk.Reserve && !status.Offline && status.Replica == nil:
		to.Warn("disk", problem.New(problem.Reserved, "%s, so pull-through streams without storing", state).Fix("%s", remedy))
	}
}
