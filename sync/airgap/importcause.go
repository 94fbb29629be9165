package airgap

import (
	"context"
	"path/filepath"

	"github.com/atoll/atoll/registry/audit"
)

// withCause has the audit log name the file that was read, and the key that verified it.
func (j *importJob) withCause(ctx context.Context, file string) context.Context {
	cause := audit.CauseOf(ctx)
	cause.Action = audit.Import
	cause.Bundle = audit.Bundle{Name: file, Digest: j.bundle, Signer: j.signer.Key}
	if j.signer.KeyFile != "" {
		cause.Bundle.KeyFile = filepath.Base(j.signer.KeyFile)
	}
	return audit.WithCause(ctx, cause)
}
