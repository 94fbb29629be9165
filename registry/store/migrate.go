package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
)

// marker is the content of the file that holds the store's format.
type marker struct {
	// Migrating means that some files may still be in the format before.
	Migrating bool `json:"migrating,omitempty"`
}

// checkFormat returns an error unless this release can read the store. It writes nothing.
func (f *files) checkFormat(ctx context.Context) error {
	_, err := f.readDocument(ctx, formatPath)
	if errors.Is(err, ErrDamaged) {
		return problem.New("", "%s cannot be read", formatPath[1:]).Fix("delete it, unless a newer Atoll has used this folder")
	}
	return ignoreNotFound(err)
}

// migrate brings the store to this release's format. The format is raised first, which keeps
// older releases out, and each step can be done twice, so the next Open finishes after a kill.
func migrate(ctx context.Context, s *Store) error {
	doc, err := s.files.readDocument(ctx, formatPath)
	if ignoreNotFound(err) != nil {
		return err
	}
	var state marker
	if doc.Format == format && json.Unmarshal(doc.Content, &state) == nil && !state.Migrating {
		return nil
	}
	recorded, err := s.files.list(ctx, recordsPath)
	if err != nil {
		return err
	}
	if len(recorded) > 0 { // a new folder has nothing to derive, nor has a stock registry's
		if err := s.files.writeJSON(ctx, formatPath, marker{Migrating: true}); err != nil {
			return err
		}
		if err := deriveEdges(ctx, s); err != nil {
			return fmt.Errorf("migrating it to format %d: %w", format, err)
		}
	}
	return s.files.writeJSON(ctx, formatPath, marker{})
}

// deriveEdges adds what format 1 did not record: which of a chart's images were pushed, and
// which imported names are wanted for their own sake.
func deriveEdges(ctx context.Context, s *Store) error {
	began := time.Now()
	charts, err := s.Catalog.Charts(ctx)
	if err != nil {
		return err
	}
	records := map[Ref]*ChartRecord{}
	for _, c := range charts {
		if c.Record.Chart == nil {
			continue
		}
		ref := Ref{c.Repo, c.Manifest}
		records[ref], err = deriveLocalImages(ctx, s, ref, c.Record)
		if err != nil {
			return err
		}
	}
	// verify reports a damaged note, and the import that mends it says whether it is a root.
	notes, err := s.Imports.listSound(ctx)
	if err != nil {
		return err
	}
	for _, note := range DeriveRoots(notes, records) {
		if err := s.Imports.add(ctx, note); err != nil {
			return err
		}
	}
	return s.UnavailableSince(began)
}

func deriveLocalImages(ctx context.Context, s *Store, ref Ref, record Record) (*ChartRecord, error) {
	chart := *record.Chart
	chart.Needs = chart.FindLocal(func(image Ref) bool { return s.Manifests.Served(ctx, image) == nil })
	if sameJSON(&chart, record.Chart) {
		return &chart, nil
	}
	record.Chart = &chart
	defer s.caches.changed(manifestChange(ref))
	return &chart, s.files.writeJSON(ctx, recordPath(ref), record)
}

// DeriveRoots sets Root in names that were written in format 1. A name is a root unless one
// of charts needs it, and so is a chart with images, which only an entry of its own gave it.
func DeriveRoots(names []Import, charts map[Ref]*ChartRecord) []Import {
	needed := map[string]bool{}
	for _, chart := range charts {
		for _, d := range chart.Dependencies {
			needed[d.Stored+":"+naming.Tag(d.Version)] = true
		}
		for _, image := range chart.Images {
			repo, ref, _ := image.Place()
			needed[repo+":"+ref.Tag] = true
			needed[Ref{repo, image.Digest}.String()] = true
		}
	}
	names = slices.Clone(names)
	for i, name := range names {
		ref := Ref{name.Repo, name.Digest}
		forAChart := needed[name.Repo+":"+name.Tag] && name.Tag != "" || needed[ref.String()] && name.Tag == ""
		hasImages := charts[ref] != nil && len(charts[ref].Images) > 0
		names[i].Root = hasImages || !forAChart && !naming.AttachmentTag(name.Tag)
	}
	return names
}
