package certs

import (
	"bytes"
	"crypto/tls"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const keyStart = "-----BEGIN " + keyBlock + "-----"

// ExportCA returns the CA in dir, made now if there is none, as one PEM text with its key.
func ExportCA(dir string) ([]byte, error) {
	ca, err := openCA(dir)
	if err != nil {
		return nil, err
	}
	return ca.encode()
}

// AdoptCA makes what [ExportCA] returned the CA in dir. If dir holds another, that is moved
// to the folder that it returns.
func AdoptCA(dir string, exported []byte) (movedTo string, err error) {
	certPEM, keyPEM, ok := bytes.Cut(exported, []byte(keyStart))
	if _, err := tls.X509KeyPair(certPEM, exported); err != nil || !ok {
		return "", errors.New("atoll/keys/ca.pem in the bucket is damaged; delete it, and restart the leader to put its CA there")
	}
	certFile := filepath.Join(dir, caCertName)
	keyFile := filepath.Join(dir, caKeyName)
	if own, err := readCA(certFile, keyFile); err == nil {
		if text, _ := own.encode(); bytes.Equal(text, exported) {
			return "", nil
		}
	}
	if !missing(keyFile) {
		movedTo = filepath.Join(dir, "replaced-"+time.Now().UTC().Format("20060102-150405"))
		err = moveCA(dir, movedTo)
	}
	if err == nil {
		err = os.MkdirAll(dir, 0o755)
	}
	if err == nil {
		err = errors.Join(writeDurably(keyFile, append([]byte(keyStart), keyPEM...), 0o600), writeDurably(certFile, certPEM, 0o644))
	}
	if err != nil {
		return "", unwritable(dir, err)
	}
	return movedTo, nil
}

// moveCA leaves all else in the folder, where the user may keep the files of tls.
func moveCA(from, to string) error {
	if err := os.MkdirAll(to, 0o700); err != nil {
		return err
	}
	for _, name := range []string{caCertName, caKeyName} {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}
