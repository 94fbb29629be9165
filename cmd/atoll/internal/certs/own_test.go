package certs

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func write(t *testing.T, path string, parts ...[]byte) string {
	t.Helper()
	if err := os.WriteFile(path, slices.Concat(parts...), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func leaf(s *Source) *x509.Certificate { return must(s.GetCertificate(nil)).Leaf }

func verify(cert *x509.Certificate, caPEM []byte, host string, at time.Time) error {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(caPEM)
	_, err := cert.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: at})
	return err
}

func wantError(t *testing.T, err error, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestOwnCoversLoopbackAndTheGivenHosts(t *testing.T) {
	s := must(Own(t.TempDir(), []string{"Atoll.Corp.", "my_atoll", "bücher.example", "10.0.0.7", "[fe80::1%eth0]", "localhost", "::1"}))
	cert := leaf(s)
	for _, host := range []string{"localhost", "127.0.0.1", "::1", "atoll.corp", "my_atoll", "xn--bcher-kva.example", "10.0.0.7", "fe80::1"} {
		if err := verify(cert, s.CA(), host, time.Now()); err != nil {
			t.Error(err)
		}
	}
	if len(cert.DNSNames) != 4 || len(cert.IPAddresses) != 4 {
		t.Errorf("names are %v %v", cert.DNSNames, cert.IPAddresses)
	}
}

func TestOwnRefusesWhatIsNoHost(t *testing.T) {
	for _, host := range []string{"", "atoll:5000", "https://atoll", "a b"} {
		_, err := Own(t.TempDir(), []string{host})
		wantError(t, err, `"`+host+`"`, "addresses")
	}
}

func TestCertificatesMeetTheRulesOfStrictClients(t *testing.T) {
	dir := t.TempDir()
	cert, ca := leaf(must(Own(dir, nil))), must(readCerts(filepath.Join(dir, caCertName)))[0]
	for rule, ok := range map[string]bool{
		"at most 398 days":    cert.NotAfter.Sub(cert.NotBefore) <= 398*day,
		"backdated":           time.Since(cert.NotBefore) >= 30*day,
		"for servers":         slices.Equal(cert.ExtKeyUsage, []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}),
		"signs and is no CA":  cert.KeyUsage == x509.KeyUsageDigitalSignature && !cert.IsCA,
		"has its own key ID":  len(cert.SubjectKeyId) == 20 && !bytes.Equal(cert.SubjectKeyId, ca.SubjectKeyId),
		"names the CA's key":  len(ca.SubjectKeyId) == 20 && bytes.Equal(cert.AuthorityKeyId, ca.SubjectKeyId),
		"CA has a key usage":  ca.KeyUsage&x509.KeyUsageCertSign != 0,
		"CA fits every clock": ca.NotBefore.Year() == 1970 && ca.NotAfter.Year() == 9999,
	} {
		if !ok {
			t.Errorf("not met: %s", rule)
		}
	}
}

func TestTheCAIsMadeOnceWithAPrivateKeyFile(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data", "tls")
	first, second := must(Own(dir, nil)), must(Own(dir, []string{"atoll"}))
	if onDisk := must(os.ReadFile(filepath.Join(dir, caCertName))); !bytes.Equal(first.CA(), onDisk) || !bytes.Equal(second.CA(), onDisk) {
		t.Error("the CA changed")
	}
	if mode := must(os.Stat(filepath.Join(dir, caKeyName))).Mode(); mode != 0o600 {
		t.Errorf("the key's mode is %v", mode)
	}
	if files := must(os.ReadDir(dir)); len(files) != 2 {
		t.Errorf("the folder holds %v", files)
	}
}

func TestAKeyWithNoCertificateIsStillTheSameCA(t *testing.T) {
	dir := t.TempDir()
	trusted := must(Own(dir, nil)).CA()
	if err := os.Remove(filepath.Join(dir, caCertName)); err != nil {
		t.Fatal(err)
	}
	if err := verify(leaf(must(Own(dir, nil))), trusted, "localhost", time.Now()); err != nil {
		t.Error(err)
	}
}

func TestADamagedCAIsReportedAndLeftAlone(t *testing.T) {
	ours, other := newMaterial(t), newMaterial(t)
	for want, files := range map[string]map[string][]byte{
		"ca.key: no such file":           {caCertName: ours.ca},
		"ca.key: the file is empty":      {caKeyName: nil},
		"ca.crt:1: this PEM block is":    {caCertName: ours.ca[:200], caKeyName: ours.caKey},
		"ca.key does not match":          {caCertName: ours.ca, caKeyName: other.caKey},
		"ca.crt is not a CA certificate": {caCertName: ours.cert, caKeyName: ours.key},
	} {
		dir := t.TempDir()
		for name, content := range files {
			write(t, filepath.Join(dir, name), content)
		}
		_, err := Own(dir, nil)
		wantError(t, err, want, "from a backup, or remove both")
		for _, file := range must(os.ReadDir(dir)) {
			if content, ok := files[file.Name()]; !ok || !bytes.Equal(content, must(os.ReadFile(filepath.Join(dir, file.Name())))) {
				t.Errorf("%s: %s was written", want, file.Name())
			}
		}
	}
}

func TestOwnRenewsWellBeforeExpiry(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := must(Own(t.TempDir(), []string{"atoll"}))
		first := leaf(s)
		time.Sleep(lifetime - renewBefore - day)
		if leaf(s) != first {
			t.Error("renewed early")
		}
		time.Sleep(2 * day)
		if err := verify(leaf(s), s.CA(), "atoll", first.NotAfter.Add(day)); err != nil {
			t.Error(err)
		}
	})
}

func TestOwnRenewsWhenTheClockJumpsBack(t *testing.T) {
	s := must(Own(t.TempDir(), nil))
	// The clock in a bubble starts in the year 2000.
	synctest.Test(t, func(t *testing.T) {
		if err := verify(leaf(s), s.CA(), "localhost", time.Now()); err != nil {
			t.Error(err)
		}
	})
}
