package view

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/auth"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/signature"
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

// SignedName is something that is stored under a signatures rule.
type SignedName struct {
	// Name is REPOSITORY:TAG, REPOSITORY@DIGEST or a plain file's URL.
	Name    string        `json:"name"`
	Kind    string        `json:"kind"` // chart, image or file
	Stored  string        `json:"stored"`
	Version string        `json:"version,omitempty"` // of a chart
	Digest  digest.Digest `json:"digest"`
	Signed
}

// Signers lists them with those that are withheld first. It searches names and signers.
func (v *Views) Signers(ctx context.Context, q Query) (page Page[SignedName], err error) {
	entries, err := v.mirror.Signatures().List(ctx)
	if err != nil {
		return page, err
	}
	entries = filter(auth.Pullable(auth.RightsOf(ctx), entries, signedRepository), func(e signature.Entry) bool {
		return q.matches(e.Name, fmt.Sprint(e.Signers))
	})
	withheld := filter(entries, func(e signature.Entry) bool { return e.Withheld != nil })
	served := filter(entries, func(e signature.Entry) bool { return e.Withheld == nil })
	return pageOf(q, slices.Concat(withheld, served), func(e signature.Entry) SignedName { return v.signedNameOf(ctx, e) }), nil
}

func (v *Views) signedNameOf(ctx context.Context, e signature.Entry) SignedName {
	name := SignedName{Name: e.Name, Kind: "image", Stored: signedRepository(e), Digest: e.Digest}
	name.Signers = append([]graph.Signer{}, e.Signers...)
	if e.Withheld != nil {
		name.Withheld = new(problemOf(Error, e.Name, e.Withheld))
	}
	if strings.Contains(e.Name, "://") {
		name.Kind = "file"
	} else if chart, err := v.store.Manifests.Chart(ctx, name.Stored, e.Digest); err == nil {
		name.Kind = "chart"
		name.Version = chart.Metadata.Version
	}
	return name
}

func signedRepository(e signature.Entry) string {
	if file, err := naming.ParseFile(e.Name); err == nil {
		return file.Stored()
	}
	return parseReference(e.Name).name
}
