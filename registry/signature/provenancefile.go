package signature

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/ProtonMail/go-crypto/openpgp/clearsign"
	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v2"
)

// Provenance is a .prov file, with what it claims. Who signed it is not looked at.
// See https://helm.sh/docs/topics/provenance/.
type Provenance struct {
	Content       []byte
	Name, Version string

	sums map[string]string // by the name of a file
}

// ParseProvenance refuses what Helm could not verify with any key.
func ParseProvenance(content []byte) (*Provenance, error) {
	block := decodeClearSigned(content)
	if block == nil {
		return nil, errors.New("it is no whole PGP signed message, or an editor has changed the ends of its lines or added a byte order mark")
	}
	metadata, sums, _ := bytes.Cut(block.Plaintext, []byte("\n...\n"))
	var chart struct{ Name, Version string }
	var signed struct{ Files map[string]string }
	if err := errors.Join(yaml.Unmarshal(metadata, &chart), yaml.Unmarshal(sums, &signed)); err != nil {
		return nil, fmt.Errorf("its message is not valid YAML: %.300q", err.Error())
	}
	if chart.Name == "" || chart.Version == "" || len(signed.Files) == 0 {
		return nil, errors.New("its message lacks a chart's name, version or sum")
	}
	return &Provenance{Content: content, Name: chart.Name, Version: chart.Version, sums: signed.Files}, nil
}

// decodeClearSigned returns nil also for a message with no line in it, on which go-crypto 1.4.1 panics.
func decodeClearSigned(content []byte) *clearsign.Block {
	defer func() { _ = recover() }()
	block, _ := clearsign.Decode(content)
	return block
}

// Covers reports whether it lists this archive.
func (p *Provenance) Covers(archive digest.Digest) bool {
	for _, sum := range p.sums {
		if sum == archive.String() {
			return true
		}
	}
	return false
}
