package signature

import (
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"
)

const emptyMessage = "-----BEGIN PGP SIGNED MESSAGE-----\n\n-----BEGIN PGP SIGNATURE-----"

var (
	signedArchive    = digest.FromString("archive")
	sampleProvenance = `-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA512

dependencies:
- - name: db
  version: 2.0.0
name: web
version: "1.10"

...
files:
  web-1.10.tgz: ` + signedArchive.String() + `
-----BEGIN PGP SIGNATURE-----

AAAA
-----END PGP SIGNATURE-----
`
)

func TestAProvenanceNamesItsChartAndItsArchive(t *testing.T) {
	for _, text := range []string{sampleProvenance, strings.ReplaceAll(sampleProvenance, "\n", "\r\n"), strings.TrimSpace(sampleProvenance)} {
		p, err := ParseProvenance([]byte(text))
		if err != nil || p.Name != "web" || p.Version != "1.10" || !p.Covers(signedArchive) || p.Covers(digest.FromString("other")) {
			t.Errorf("got %+v, %v from %q", p, err, text)
		}
	}
	for _, text := range []string{"", emptyMessage, sampleProvenance[:200], strings.Replace(sampleProvenance, "name: web", "name: [", 1), strings.Replace(sampleProvenance, "files:", "others:", 1)} {
		if p, err := ParseProvenance([]byte(text)); err == nil {
			t.Errorf("got %+v from %q", p, text)
		}
	}
}

func FuzzParseProvenance(f *testing.F) {
	f.Add([]byte(sampleProvenance))
	f.Fuzz(func(t *testing.T, content []byte) {
		if p, err := ParseProvenance(content); err == nil && (p.Name == "" || p.Version == "") {
			t.Errorf("%q names no chart", content)
		}
	})
}
