package bundle

import (
	"bytes"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/pem"
	"path/filepath"
	"strings"
	"testing"
)

func pemBlock(kind string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func TestEachKindOfKeySignsTheRecordAlikeEveryTime(t *testing.T) {
	edPublic, edKey, _ := ed25519.GenerateKey(nil)
	ecKey, _ := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	rsaKey, _ := rsa.GenerateKey(rand.Reader, 1024)
	edDER, _ := x509.MarshalPKCS8PrivateKey(edKey)
	ecDER, _ := x509.MarshalECPrivateKey(ecKey)
	for file, verifies := range map[string]func(record, sum, signature []byte) bool{
		pemBlock("PRIVATE KEY", edDER): func(record, _, signature []byte) bool { return ed25519.Verify(edPublic, record, signature) },
		pemBlock("EC PARAMETERS", nil) + pemBlock("EC PRIVATE KEY", ecDER): func(_, sum, signature []byte) bool {
			return ecdsa.VerifyASN1(&ecKey.PublicKey, sum, signature)
		},
		pemBlock("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey)): func(_, sum, signature []byte) bool {
			return rsa.VerifyPKCS1v15(&rsaKey.PublicKey, crypto.SHA256, sum, signature) == nil
		},
	} {
		key, err := ParseSigningKey([]byte(file))
		if err != nil {
			t.Fatal(err)
		}
		first, second := filepath.Join(t.TempDir(), "b"), filepath.Join(t.TempDir(), "b")
		writeDraft(t, first, Draft{Key: key}, nil)
		writeDraft(t, second, Draft{Key: key}, nil)
		_, entries := writtenEntries(t, writtenFile(t, first))
		if sum := sha256.Sum256(entries[recordFile]); !verifies(entries[recordFile], sum[:], entries[signatureFile]) {
			t.Errorf("the signature of a %T does not hold", key)
		}
		if !bytes.Equal(writtenFile(t, first), writtenFile(t, second)) {
			t.Errorf("two bundles signed by a %T differ", key)
		}
	}
}

func TestAFileWithNoUsableKeyIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"":                          "no private key",
		pemBlock("PUBLIC KEY", nil): "no private key",
		pemBlock("EC PRIVATE KEY", []byte("junk")): "no private key",
		pemBlock("ENCRYPTED PRIVATE KEY", nil):     "has a password",
	} {
		if _, err := ParseSigningKey([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", file, err, want)
		}
	}
}
