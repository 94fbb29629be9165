package replica

import (
	"context"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"time"

	"github.com/atoll/atoll/registry/store"
)

// serverName is what a replica asks for in the TLS handshake. It resolves nowhere.
const serverName = "leader.atoll.invalid"

// ErrNoKeys means that a replica has come to a bucket before its leader.
var ErrNoKeys = errors.New("the leader has never run on this bucket; start it, and check that both have the same bucket and rootdirectory")

// Keys are what the instances on one bucket prove themselves with.
type Keys struct {
	// A client's request carries another secret than the replica's own, so that none can
	// pass for a command.
	own, forwarded string

	certificate *tls.Certificate
}

// LoadKeys reads the keys of a bucket. Its writer makes them the first time.
func LoadKeys(ctx context.Context, s *store.Store) (*Keys, error) {
	secret, err := SharedSecret(ctx, s, "peer.key")
	if err != nil {
		return nil, err
	}
	derive := func(purpose string) []byte {
		mac := hmac.New(sha256.New, secret)
		mac.Write([]byte(purpose))
		return mac.Sum(nil)
	}
	// Ed25519 signs alike each time, so every instance arrives at the same certificate.
	key := ed25519.NewKeyFromSeed(derive("certificate"))
	template := &x509.Certificate{
		SerialNumber: big.NewInt(1),
		DNSNames:     []string{serverName},
		NotBefore:    time.Unix(0, 0),
		NotAfter:     time.Date(9999, time.December, 31, 23, 59, 59, 0, time.UTC),
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	return &Keys{
		own:         hex.EncodeToString(derive("own")),
		forwarded:   hex.EncodeToString(derive("forwarded")),
		certificate: &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf},
	}, err
}

// SharedSecret returns the 32 random bytes that a bucket holds under name.
func SharedSecret(ctx context.Context, s *store.Store, name string) ([]byte, error) {
	const size = 32
	secret, err := s.Bucket.SharedKey(ctx, name, func() ([]byte, error) {
		secret := make([]byte, size)
		rand.Read(secret)
		return secret, nil
	})
	switch {
	case errors.Is(err, store.ErrNotFound):
		return nil, ErrNoKeys
	case err == nil && len(secret) != size:
		return nil, fmt.Errorf("atoll/keys/%s in the bucket is damaged; delete it, and restart the leader and then the replicas", name)
	}
	return secret, err
}

// CertificateFor returns the certificate for a replica's handshake, and nil for a client's.
func (k *Keys) CertificateFor(hello *tls.ClientHelloInfo) *tls.Certificate {
	if k == nil || hello.ServerName != serverName {
		return nil
	}
	return k.certificate
}

func (k *Keys) trust() *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(k.certificate.Leaf)
	return &tls.Config{MinVersion: tls.VersionTLS13, ServerName: serverName, RootCAs: roots}
}
