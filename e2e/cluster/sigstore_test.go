//go:build cluster

package cluster

import (
	"crypto"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/go-openapi/runtime"
	"github.com/golang-jwt/jwt/v5"
	"github.com/sigstore/rekor/pkg/generated/models"
	"github.com/sigstore/rekor/pkg/types"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/testing/ca"
	"github.com/sigstore/sigstore-go/pkg/tlog"
)

const testIssuer = "https://login.example"

// sigstore stands in for Fulcio and Rekor, as far as cosign needs them to sign. It believes any token.
type sigstore struct {
	URL  string
	log  *ca.VirtualSigstore
	root *x509.Certificate
	key  crypto.Signer
}

func startSigstore(t *testing.T) *sigstore {
	t.Helper()
	s := &sigstore{}
	var err error
	if s.log, err = ca.NewVirtualSigstore(); err != nil {
		t.Fatal(err)
	}
	if s.root, s.key, err = ca.GenerateRootCa(); err != nil {
		t.Fatal(err)
	}
	mux := http.NewServeMux()
	for route, serve := range map[string]func(http.ResponseWriter, *http.Request) error{
		"POST /api/v1/signingCert": s.issue,
		"POST /api/v1/log/entries": s.record,
	} {
		mux.HandleFunc(route, func(w http.ResponseWriter, r *http.Request) {
			if err := serve(w, r); err != nil {
				http.Error(w, err.Error(), http.StatusBadRequest)
			}
		})
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// flags returns those with which cosign signs as email.
func (s *sigstore) flags(t *testing.T, email string) string {
	t.Helper()
	claims := jwt.MapClaims{"iss": testIssuer, "sub": email, "email": email, "email_verified": true}
	unsigned, err := jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SigningString()
	if err != nil {
		t.Fatal(err)
	}
	return fmt.Sprintf(" --yes --use-signing-config=false --insecure-skip-verify --fulcio-url %s --rekor-url %[1]s --identity-token %s.AAAA ", s.URL, unsigned)
}

func (s *sigstore) trustedRoot(t *testing.T) []byte {
	t.Helper()
	logs := s.log.RekorLogs()
	for id, log := range logs {
		log.ID, _ = hex.DecodeString(id)
	}
	authority := &root.FulcioCertificateAuthority{Root: s.root, ValidityPeriodStart: s.root.NotBefore}
	trusted, err := root.NewTrustedRoot(root.TrustedRootMediaType01, []root.CertificateAuthority{authority}, nil, nil, logs)
	if err != nil {
		t.Fatal(err)
	}
	text, err := trusted.MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return text
}

// issue follows https://github.com/sigstore/fulcio/blob/main/docs/certificate-specification.md.
func (s *sigstore) issue(w http.ResponseWriter, r *http.Request) error {
	var request struct{ PublicKey struct{ Content []byte } }
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return err
	}
	der := request.PublicKey.Content
	if block, _ := pem.Decode(der); block != nil {
		der = block.Bytes
	}
	key, err := x509.ParsePKIXPublicKey(der)
	if err != nil {
		return err
	}
	var claims jwt.RegisteredClaims
	if _, _, err := jwt.NewParser().ParseUnverified(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), &claims); err != nil {
		return err
	}
	leaf, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		SerialNumber: big.NewInt(1), EmailAddresses: []string{claims.Subject},
		NotBefore: time.Now().Add(-time.Minute), NotAfter: time.Now().Add(10 * time.Minute),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		ExtraExtensions: []pkix.Extension{{Id: asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}, Value: []byte(claims.Issuer)}},
	}, s.root, key, s.key)
	if err != nil {
		return err
	}
	w.WriteHeader(http.StatusCreated)
	return errors.Join(pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: leaf}), pem.Encode(w, &pem.Block{Type: "CERTIFICATE", Bytes: s.root.Raw}))
}

// record answers as a log whose only entry this is.
func (s *sigstore) record(w http.ResponseWriter, r *http.Request) error {
	proposed, err := models.UnmarshalProposedEntry(r.Body, runtime.JSONConsumer())
	if err != nil {
		return err
	}
	entry, err := types.CreateVersionedEntry(proposed)
	if err != nil {
		return err
	}
	body, err := types.CanonicalizeEntry(r.Context(), entry)
	if err != nil {
		return err
	}
	logID, idErr := s.log.RekorLogID()
	payload := tlog.RekorPayload{Body: base64.StdEncoding.EncodeToString(body), IntegratedTime: time.Now().Unix(), LogID: logID}
	promise, promiseErr := s.log.RekorSignPayload(payload)
	proof, proofErr := s.log.GetInclusionProof(body)
	if err := errors.Join(idErr, promiseErr, proofErr); err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("ETag", *proof.RootHash)
	w.WriteHeader(http.StatusCreated)
	return json.NewEncoder(w).Encode(models.LogEntry{*proof.RootHash: {
		Body: payload.Body, IntegratedTime: &payload.IntegratedTime, LogID: &logID, LogIndex: &payload.LogIndex,
		Verification: &models.LogEntryAnonVerification{SignedEntryTimestamp: promise, InclusionProof: proof},
	}})
}
