package push

import (
	"context"
	"crypto"
	"os"
	"path/filepath"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/destination"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/sync/airgap/internal/bundle"
	"github.com/atoll/atoll/sync/report"
)

// Bundle is [Pusher.Push] for a bundle, and needs no store. It verifies all of the file as an import
// does before it writes anything. What a delta leaves out must be at the registry.
func Bundle(ctx context.Context, cfg *config.Config, file string, opts Options) (*Result, error) {
	opened, err := open(ctx, cfg, file, opts.Progress)
	if err != nil {
		return nil, err
	}
	defer opened.Close()
	return run(ctx, cfg, opts, nil, func(registry *destination.Registry) (content, error) {
		source := newBundleSource(opened, registry)
		return content{
			source:          source,
			roots:           source.roots(ctx, opts.Force),
			check:           source.checkBlob,
			checkSignatures: signature.NewPolicy(cfg, os.TempDir()).CheckGraph,
			pinned:          func(_ context.Context, n *graph.Node) bool { return len(n.Tags) == 0 && source.listed[n.Ref].Root },
		}, nil
	})
}

func open(ctx context.Context, cfg *config.Config, file string, progress func(report.Event)) (*bundle.Opened, error) {
	notes := report.NewCollector(progress)
	subject := "from " + filepath.Base(file)
	defer notes.EndProgress(subject)
	reader := bundle.Reader{Progress: func(done, total int64) { notes.Fetching(subject, done, total) }}
	if len(cfg.TrustedKeys) > 0 {
		reader.Trusted = [][]crypto.PublicKey{cfg.TrustedKeys.Keys()}
	}
	opened, err := reader.Open(ctx, file)
	if err != nil {
		return nil, bundle.ReadError(ctx, file, err)
	}
	return opened, nil
}
