package sync

import (
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/internal/bundle"
	"github.com/atoll/atoll/sync/internal/cargo"
	"github.com/atoll/atoll/sync/internal/inventory"
)

// ExportOptions say what [Export] writes. Only File is needed.
type ExportOptions struct {
	File string `json:"file"`

	// For is the receiver's inventory. What that has is left out.
	For string `json:"for,omitempty"`

	// Wanted first fetches the wishes in that inventory, as far as onDemand allows.
	Wanted bool `json:"wanted,omitempty"`

	PartSize int64  `json:"partSize,omitempty"`
	SignKey  string `json:"signKey,omitempty"` // a PEM file

	// DryRun fetches nothing and writes nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// Held keeps wishes from moving the config's tags. Progress is as in [Options].
	Held     mirror.Held `json:"-"`
	Progress func(Event) `json:"-"`
}

// Exported is the outcome of an [Export]. Its lists are never nil.
type Exported struct {
	DryRun bool `json:"dryRun,omitempty"`

	// Files is empty if there are Failures.
	Files []ExportedFile `json:"files"`
	Size  int64          `json:"size"`

	// Contents are the names in the bundle. Assumed counts those that the receiver has.
	Contents []ExportedName `json:"contents"`
	Assumed  int            `json:"assumed"`

	Wishes   []WishResult `json:"wanted"`
	Failures []Problem    `json:"failures"`
	Warnings []Problem    `json:"warnings"`
}

// ExportedFile is a bundle, or one of its parts.
type ExportedFile = bundle.File

// ExportedName is a chart or an image in a bundle.
type ExportedName = cargo.Name

// Export writes what the config selects as a bundle, or the whole store if it selects
// nothing. If any of that is missing, the result has failures and nothing is written.
func Export(ctx context.Context, m *mirror.Mirror, opts ExportOptions) (*Exported, error) {
	receiver, draft, err := opts.read()
	if err != nil {
		return nil, err
	}
	result := &Exported{DryRun: opts.DryRun, Files: []ExportedFile{}, Contents: []ExportedName{}, Wishes: []WishResult{}}
	notes, load := newCollector(opts.Progress), cargo.New(m)
	defer load.Release()
	var wished []*Report
	if opts.Wanted {
		if result.Wishes, wished, err = grant(ctx, m, receiver.Wanted, opts); err != nil {
			return nil, err
		}
	}
	if err := gather(ctx, m, load, wished, notes); err != nil {
		return nil, err
	}
	markSelected(ctx, m.Store(), load, result.Wishes)
	report := notes.report()
	if result.Failures, result.Warnings = report.Failures, report.Warnings; len(result.Failures) > 0 {
		return result, nil
	}

	packed, err := load.Pack(ctx, receiver)
	if err != nil {
		return nil, err
	}
	draft.Record, draft.Index = packed.Record, packed.Index
	plan, err := bundle.NewPlan(draft)
	if err != nil {
		return nil, err
	}
	result.Files, result.Size, result.Contents, result.Assumed = plan.Files(opts.File), plan.Size, packed.Names, len(packed.Record.Assumes)
	if opts.DryRun {
		return result, nil
	}
	return result, plan.Write(ctx, opts.File,
		func(blob bundle.Blob) (io.ReadCloser, error) { return packed.Open(ctx, blob) },
		func(done int64) { notes.fetching(opts.File, done, plan.Size) })
}

// read reads the files that the options name, so that a bad one is refused before any work.
func (opts ExportOptions) read() (receiver *inventory.Inventory, draft bundle.Draft, err error) {
	receiver, draft.PartSize = inventory.New(), opts.PartSize
	if opts.For != "" {
		if receiver, err = readInventory(opts.For); err != nil {
			return nil, draft, err
		}
	}
	if opts.SignKey != "" {
		draft.Key, err = readSigningKey(opts.SignKey)
	}
	return receiver, draft, err
}

func readInventory(name string) (*inventory.Inventory, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	held, err := inventory.Read(file)
	if err != nil {
		return nil, fmt.Errorf("inventory %s: %w", name, err)
	}
	return held, nil
}

func readSigningKey(name string) (crypto.Signer, error) {
	text, err := config.ReadPEM(name)
	if err != nil {
		return nil, errors.New("key " + err.Error()) // not wrapped, since it is no mistake in the config
	}
	key, err := bundle.ParseSigningKey(text)
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", name, err)
	}
	return key, nil
}

// gather loads the config's selection and the wishes, or else the whole store.
func gather(ctx context.Context, m *mirror.Mirror, load *cargo.Cargo, wished []*Report, notes *collector) error {
	var err error
	if cfg := m.Config(); len(cfg.Charts) == 0 && len(cfg.Images) == 0 && cfg.Lock == "" {
		m.Store().Reread()
		if err = load.AddAll(ctx); !load.HasRepository(func(string) bool { return true }) {
			notes.warn("store "+cfg.Data, "it holds nothing to export; check that this is the right config")
		}
	} else {
		err = gatherSelection(ctx, m, load, wished, notes)
	}
	for _, p := range load.Failures {
		notes.note(notes.failures, Problem{Subject: p.Subject, Message: p.Message}, nil)
	}
	for _, p := range load.Warnings {
		notes.warn(p.Subject, p.Message)
	}
	return err
}

func gatherSelection(ctx context.Context, m *mirror.Mirror, load *cargo.Cargo, wished []*Report, notes *collector) error {
	selected, err := Verify(ctx, m, Target{})
	if err != nil {
		return err
	}
	for _, p := range selected.Failures {
		notes.note(notes.failures, p, p.NeededBy)
	}
	for _, p := range selected.Warnings {
		notes.warn(p.Subject, p.Message)
	}
	for _, wish := range wished {
		selected.Charts, selected.Images = append(selected.Charts, wish.Charts...), append(selected.Images, wish.Images...)
	}
	images := map[string]digest.Digest{}
	for _, image := range selected.Images {
		ref, err := naming.ParseImage(image.Image)
		if err != nil {
			return err
		}
		if err := load.AddImage(ctx, ref, image.Digest); err != nil {
			return err
		}
		images[image.Image] = image.Digest
	}
	for _, chart := range selected.Charts {
		if err := load.AddChart(ctx, chart.Stored, chart.Version, images); err != nil {
			return err
		}
	}
	return nil
}
