package signature

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"

	pgperrors "github.com/ProtonMail/go-crypto/openpgp/errors"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
	"helm.sh/helm/v3/pkg/provenance"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// checkProvenance holds a chart's .prov file to the rule's keyrings. It fails only if a blob cannot be read.
func (s *search) checkProvenance(ctx context.Context) (outcome, error) {
	m := s.subject
	switch {
	case !m.IsChart():
		return refused("it is no chart, so a keyring cannot vouch for it"), nil
	case m.ChartProvenance().Digest == "":
		return refused("it has no .prov file"), nil
	case len(m.Blobs()) > 3 || m.Subject != nil: // Helm would follow a subject, and take the last chart that it meets
		return refused("it has layers or a subject that its .prov file does not cover"), nil
	case m.ChartProvenance().Size > store.MaxProvenanceSize || m.ChartConfig().Size > store.MaxChartConfigSize:
		return refused("its .prov file or its metadata is past the limit of its size"), nil
	}
	metadata, err := graph.ReadBlob(ctx, s.from, m.ChartConfig(), store.MaxChartConfigSize)
	if err != nil {
		return outcome{}, err
	}
	// What is signed is a file's name with its sum, so one chart cannot pass for another.
	chart, err := store.ParseChart(m, metadata)
	if err != nil || naming.Segment(chart.Metadata.Name) != path.Base(s.repo) {
		return refused("it calls itself another chart"), nil //nolint:nilerr // it was read, and that is the verdict
	}
	return s.checkWithHelm(ctx, filepath.Base(chart.Metadata.Name+"-"+chart.Metadata.Version+".tgz"))
}

func (s *search) checkWithHelm(ctx context.Context, file string) (outcome, error) {
	dir, err := os.MkdirTemp(s.tempDir, "provenance")
	if err != nil {
		return outcome{}, store.Explain(err)
	}
	defer os.RemoveAll(dir)
	archive := filepath.Join(dir, file)
	for name, blob := range map[string]ocispec.Descriptor{archive: s.subject.ChartArchive(), archive + ".prov": s.subject.ChartProvenance()} {
		if err := s.save(ctx, name, blob); err != nil {
			return outcome{}, err
		}
	}
	verified, err := s.verify(archive)
	if errors.Is(err, pgperrors.ErrUnknownIssuer) {
		return refused("its .prov file is by a key that is not in the keyring"), nil
	} else if err != nil {
		return refused(fmt.Sprintf("its .prov file does not verify: %.300q", err)), nil
	}
	signer := &graph.Signer{Fingerprint: fmt.Sprintf("%X", verified.SignedBy.PrimaryKey.Fingerprint)}
	if user := verified.SignedBy.PrimaryIdentity(); user != nil {
		signer.Name = user.Name
	}
	return outcome{signer: signer}, nil
}

// verify outlives a .prov file whose message has no line, on which go-crypto 1.4.1 panics.
func (s *search) verify(archive string) (_ *provenance.Verification, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is no PGP signed message")
		}
	}()
	return (&provenance.Signatory{KeyRing: s.rule.Keyrings}).Verify(archive, archive+".prov")
}

func (s *search) save(ctx context.Context, name string, blob ocispec.Descriptor) error {
	content, _, err := s.from.Blob(ctx, blob)
	if err != nil {
		return err
	}
	defer content.Close()
	file, err := os.Create(name)
	if err != nil {
		return store.Explain(err)
	}
	defer file.Close()
	blob.Size = -1 // some builders write a wrong one
	return store.Explain(store.CopyVerified(file, blob, io.LimitReader(content, store.MaxChartSize)))
}
