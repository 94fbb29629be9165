package view

import (
	"context"
	"errors"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/graph"
)

// Signed is what the config's signatures rules make of a chart or an image.
type Signed struct {
	Signers []graph.Signer `json:"signers"`
	// Withheld says why it is not served.
	Withheld *Problem `json:"withheld,omitempty"`
}

// signed judges the manifest d under a tag, or under its digest.
func (v *Views) signed(ctx context.Context, repo, reference string, d digest.Digest) (Signed, error) {
	signed := Signed{Signers: []graph.Signer{}}
	gate := v.mirror.Signatures()
	if !gate.Applies(repo) {
		return signed, nil
	}
	m, err := v.store.Manifests.Get(ctx, repo, d)
	if err != nil {
		return signed, err
	}
	signers, err := gate.CheckName(ctx, repo, reference, m)
	if errors.Is(err, graph.ErrUnverified) {
		signed.Withheld = new(problemOf(Error, repo, err))
		return signed, nil
	}
	signed.Signers = append(signed.Signers, signers...)
	return signed, err
}
