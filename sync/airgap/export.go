package airgap

import (
	"cmp"
	"context"
	"crypto"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/pullthrough"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/airgap/internal/inventory"
	"github.com/atoll/atoll/sync/report"
)

// ExportOptions say what [Export] writes. Only File is needed.
type ExportOptions struct {
	File string `json:"file"`
	// All takes the whole store beside what the config selects.
	All bool `json:"all,omitempty"`
	// For is the receiver's inventory. What that has is left out.
	For string `json:"for,omitempty"`
	// Wanted first fetches the misses in that inventory, as far as onDemand allows.
	Wanted bool `json:"wanted,omitempty"`

	PartSize int64  `json:"partSize,omitempty"`
	SignKey  string `json:"signKey,omitempty"` // a PEM file
	// SBOM asks for [Exported.SBOM].
	SBOM bool `json:"sbom,omitempty"`
	// DryRun fetches nothing and writes nothing.
	DryRun bool `json:"dryRun,omitempty"`

	// Held keeps misses from moving the config's tags.
	Held     pullthrough.Held   `json:"-"`
	Progress func(report.Event) `json:"-"`
}

// Exported is the outcome of an [Export]. Its lists are never nil.
type Exported struct {
	DryRun bool `json:"dryRun,omitempty"`
	// Files is empty if there are Failures.
	Files []bundle.File `json:"files"`
	Size  int64         `json:"size"`
	// Bundle is the digest of its record.
	Bundle digest.Digest `json:"bundle,omitempty"`
	// SBOM describes the bundle in CycloneDX.
	SBOM []byte `json:"-"`
	// Contents are the names in the bundle. Assumed counts those that the receiver has.
	Contents []Name `json:"contents"`
	Assumed  int    `json:"assumed"`

	Misses   []MissResult     `json:"wanted"`
	Failures []report.Problem `json:"failures"`
	Warnings []report.Problem `json:"warnings"`
}

// Export writes what verify proves as a bundle: what the config selects and what was imported.
// If the config selects nothing, it writes the whole store. If anything is missing, the result
// has failures and nothing is written. Each tag is read once, and what it led to is held until
// the end, so the bundle is one consistent snapshot whatever else the store does meanwhile.
func Export(ctx context.Context, m *mirror.Mirror, opts ExportOptions) (*Exported, error) {
	receiver, draft, err := opts.read()
	if err != nil {
		return nil, err
	}
	held := m.Store().Holder()
	defer held.Release()
	e := &export{Collector: report.NewCollector(opts.Progress), archives: m.Archives, held: held, dryRun: opts.DryRun}
	result := &Exported{DryRun: opts.DryRun, Files: []bundle.File{}, Contents: []Name{}, Misses: []MissResult{}}
	var wanted []*graph.Root
	if opts.Wanted {
		result.Misses, wanted, err = fetchMisses(ctx, m, receiver.Wanted, opts, e.Collector)
		if err != nil {
			return nil, err
		}
	}
	plan, err := e.plan(ctx, wanted, opts.All)
	if err != nil {
		return nil, err
	}
	markSelected(ctx, m.Store(), plan, result.Misses)
	result.Failures = e.Report().Failures
	result.Warnings = e.Report().Warnings
	if len(result.Failures) > 0 {
		return result, nil
	}
	packed, err := plan.pack(ctx, m.Config(), receiver)
	if err != nil {
		return nil, err
	}
	draft.Record = packed.record
	draft.Index = packed.index
	layout, err := bundle.NewPlan(draft)
	if err != nil {
		return nil, err
	}
	result.Files = layout.Files(opts.File)
	result.Size = layout.Size
	result.Contents = packed.names
	result.Assumed = len(packed.record.Assumes)
	result.Bundle = layout.Digest
	if opts.SBOM {
		result.SBOM, err = plan.sbom(&packed.record, layout.Digest)
	}
	if opts.DryRun || err != nil {
		return result, err
	}
	err = layout.Write(ctx, opts.File,
		func(blob bundle.Blob) (io.ReadCloser, error) { return packed.open(ctx, blob) },
		func(done int64) { e.Fetching(opts.File, done, layout.Size) })
	if changed, ok := errors.AsType[bundle.ChangedError](err); ok {
		err = cmp.Or(packed.verify(ctx, changed.Digest), err)
	}
	return result, err
}

// read reads the inventory and the key that the options name, so that a bad one is refused before any work.
func (opts ExportOptions) read() (receiver *inventory.Inventory, draft bundle.Draft, err error) {
	draft.PartSize = opts.PartSize
	receiver = inventory.New()
	if opts.For != "" {
		receiver, err = readInventory(opts.For)
	}
	if err == nil && opts.SignKey != "" {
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
	if errors.Is(err, fs.ErrNotExist) {
		return nil, err
	} else if err != nil {
		return nil, errors.New("key " + err.Error()) // not wrapped, since it is no mistake in the config
	}
	key, err := bundle.ParseSigningKey(text)
	if err != nil {
		return nil, fmt.Errorf("key %s: %w", name, err)
	}
	return key, nil
}
