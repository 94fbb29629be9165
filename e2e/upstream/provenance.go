package upstream

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"helm.sh/helm/v3/pkg/provenance"
)

// Publisher signs charts with Helm's own code.
type Publisher struct{ *openpgp.Entity }

// NewPublisher returns one with a new key, whose user is called Publisher.
func NewPublisher() Publisher {
	return Publisher{must(openpgp.NewEntity("Publisher", "", "publisher@charts.example", &packet.Config{Algorithm: packet.PubKeyAlgoEdDSA}))}
}

// Keyring returns its public key, as gpg --export does.
func (p Publisher) Keyring() []byte {
	var public bytes.Buffer
	check(p.Serialize(&public))
	return public.Bytes()
}

// Sign returns the .prov file of a chart's archive.
func (p Publisher) Sign(t testing.TB, archive []byte) []byte {
	t.Helper()
	metadata := readMetadata(archive)
	return p.SignAs(t, archiveName(metadata.Name, metadata.Version), archive)
}

// SignAs is Sign for an archive under another name.
func (p Publisher) SignAs(t testing.TB, name string, archive []byte) []byte {
	t.Helper()
	file := filepath.Join(t.TempDir(), name)
	check(os.WriteFile(file, archive, 0o600))
	return []byte(must((&provenance.Signatory{Entity: p.Entity}).ClearSign(file)))
}
