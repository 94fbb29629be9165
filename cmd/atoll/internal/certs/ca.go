package certs

import (
	"cmp"
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

const (
	caCertName = "ca.crt"
	caKeyName  = "ca.key"
)

// openCA completes what is missing in dir and loads it. The key is written first
// and is the CA's identity: a certificate made again from it verifies all that the
// earlier one did. A certificate with no key is therefore damage, never a crash.
func openCA(dir string) (pair, error) {
	certFile := filepath.Join(dir, caCertName)
	keyFile := filepath.Join(dir, caKeyName)
	if missing(certFile) && missing(keyFile) {
		if err := writeCAKey(keyFile); err != nil {
			return pair{}, unwritable(dir, err)
		}
	}
	if missing(certFile) {
		certPEM, err := newCACertificate(keyFile)
		if err != nil {
			return pair{}, damaged(dir, err)
		}
		if err := writeDurably(certFile, certPEM, 0o644); err != nil {
			return pair{}, unwritable(dir, err)
		}
	}
	ca, err := readCA(certFile, keyFile)
	if err != nil {
		return pair{}, damaged(dir, err)
	}
	return ca, nil
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

func unwritable(dir string, err error) error {
	return fmt.Errorf("cannot make a CA in %s: %w; make the folder writable, or set tls.certFile and tls.keyFile", dir, err)
}

// damaged replaces the remedy in err, which is meant for the user's own files.
func damaged(dir string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("cannot read the CA in %s: %w; run Atoll as the user who owns it", dir, err)
	}
	if bad, ok := errors.AsType[*problem.Error](err); ok {
		err = errors.New(bad.Text)
	} else if bad, ok := errors.AsType[*config.Error](err); ok {
		err = fmt.Errorf("%s: %s", bad.Position, bad.Problem)
	}
	return fmt.Errorf("the CA in %s is unusable: %w; restore %s and %s from a backup, or remove both for a new CA, which every client must then trust anew",
		dir, err, caCertName, caKeyName)
}

func readCA(certFile, keyFile string) (pair, error) {
	ca, err := readPair(certFile, keyFile)
	if err != nil {
		return pair{}, err
	}
	switch cert := ca.chain[0]; {
	case !cert.IsCA:
		return pair{}, fmt.Errorf("%s is not a CA certificate", certFile)
	case time.Now().After(cert.NotAfter):
		return pair{}, fmt.Errorf("%s expired on %s", certFile, cert.NotAfter.Format(time.DateOnly))
	}
	return ca, nil
}

func writeCAKey(path string) error {
	key, err := newKey()
	if err != nil {
		return err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(dir), config.DataMode), os.MkdirAll(dir, 0o755)); err != nil {
		return err
	}
	if err := syncDir(filepath.Dir(dir)); err != nil {
		return err
	}
	return writeDurably(path, pem.EncodeToMemory(&pem.Block{Type: keyBlock, Bytes: der}), 0o600)
}

func newCACertificate(keyFile string) ([]byte, error) {
	key, err := readKey(keyFile)
	if err != nil {
		return nil, err
	}
	template, err := caTemplate("Atoll CA", key)
	if err != nil {
		return nil, err
	}
	return selfSign(rand.Reader, template, key)
}

// selfSign returns PEM.
func selfSign(random io.Reader, template *x509.Certificate, key crypto.Signer) ([]byte, error) {
	der, err := x509.CreateCertificate(random, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: certificateBlock, Bytes: der}), nil
}

// caTemplate returns a CA certificate whose name and dates depend on nothing but the
// key. It is valid at any time, so a wrong clock on first start does no harm, and
// nobody has to carry a new CA to every node of an air-gapped cluster.
func caTemplate(name string, key crypto.Signer) (*x509.Certificate, error) {
	id, err := keyID(key)
	if err != nil {
		return nil, err
	}
	return &x509.Certificate{
		// Trust stores confuse CAs that share a name.
		Subject:   pkix.Name{Organization: []string{"Atoll"}, CommonName: fmt.Sprintf("%s %x", name, id[:4])},
		NotBefore: time.Unix(0, 0),
		// No expiry: https://www.rfc-editor.org/rfc/rfc5280#section-4.1.2.5
		NotAfter:              time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
		KeyUsage:              x509.KeyUsageCertSign | x509.KeyUsageCRLSign,
		BasicConstraintsValid: true,
		IsCA:                  true,
		MaxPathLenZero:        true,
		SubjectKeyId:          id,
	}, nil
}

func writeDurably(path string, data []byte, perm fs.FileMode) error {
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, data, perm, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncDir(dir)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
