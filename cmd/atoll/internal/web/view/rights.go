package view

import (
	"context"
	"slices"

	"github.com/dustin/go-humanize/english"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/store"
	"github.com/atoll/atoll/sync"
	"github.com/atoll/atoll/sync/airgap"
)

// A caller sees the repositories that it may pull. Free text, such as a problem or a line of a
// source, can name any of them, and so is only for those who may pull everything.

func restricted(ctx context.Context) bool { return !auth.RightsOf(ctx).MayPullAll() }

// repositories returns those that the caller may pull.
func (v *Views) repositories(ctx context.Context) ([]store.Repository, error) {
	repos, err := v.store.Catalog.All(ctx)
	return auth.Pullable(auth.RightsOf(ctx), repos, func(r store.Repository) string { return r.Name }), err
}

// status returns one whose lists of what is stored and wanted have only what the caller may pull.
func (v *Views) status(ctx context.Context) (*control.Status, error) {
	status, err := v.service.Status(ctx, v.cfg)
	if err != nil || !restricted(ctx) {
		return status, err
	}
	rights := auth.RightsOf(ctx)
	status.Charts = auth.Pullable(rights, status.Charts, func(c control.StoredChart) string { return c.Name })
	status.Images = auth.Pullable(rights, status.Images, func(i control.StoredImage) string { return i.Name })
	status.Files = auth.Pullable(rights, status.Files, func(f control.StoredFile) string {
		name, _ := naming.ParseFile(f.URL) // it was made from one
		return name.Stored()
	})
	status.Wanted = auth.Pullable(rights, status.Wanted, missedRepository)
	status.Signatures = auth.Pullable(rights, status.Signatures, signedRepository)
	status.Quotas = slices.DeleteFunc(status.Quotas, func(q mirror.Quota) bool { return !rights.MayPullAllUnder(naming.HostSegment(q.Host)) })
	if running := status.Sync.Progress; running != nil {
		status.Sync.Progress = &sync.Progress{Started: running.Started, Done: running.Done, Fetched: running.Fetched, Fetching: running.Fetching[:0:0]}
	}
	return status, nil
}

func missedRepository(miss airgap.Miss) string {
	switch file, _ := miss.File(); miss.Kind {
	case airgap.MissOfManifest, airgap.MissOfTags:
		return parseReference(miss.Name).name
	case airgap.MissOfIndex:
		return miss.Name + "/index.yaml"
	default:
		return file.Stored()
	}
}

// summary stands for count problems that the caller may not read.
func summary(severity Severity, count int) []Problem {
	if count == 0 {
		return nil
	}
	return []Problem{{
		Severity: severity, Subject: "Atoll",
		Message: "it has " + english.Plural(count, string(severity), "") + ", whose text is only for users who may pull everything",
		Remedy:  "log in as an admin, or run atoll status",
	}}
}

// mayKnow reports whether the caller may pull what a reason names.
func (v *Views) mayKnow(ctx context.Context, reason sync.Reason) bool {
	rights := auth.RightsOf(ctx)
	switch {
	case reason.Chart != "":
		return rights.MayPull(reason.Chart)
	case reason.Carvel != "":
		bundle, err := naming.ParseImage(reason.Carvel)
		return rights.MayPullAll() || err == nil && rights.MayPull(v.cfg.Names().Repository(bundle))
	default:
		return rights.MayPullAll()
	}
}
