package certs

import (
	"bytes"
	"crypto/x509"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func transparentIn(dir string) *Transparent { return must(NewTransparent(must(TransparentKey(dir)))) }

func TestTheTransparentCAVouchesOnlyForItsHostsEvenWithItsKeyAtHand(t *testing.T) {
	ca := transparentIn(t.TempDir())
	for _, c := range []struct{ hosts, permitted, refused []string }{
		{[]string{"ghcr.io", "nexus_1"}, []string{"ghcr.io", "nexus_1"}, []string{"quay.io", "notghcr.io", "io", "localhost", "10.0.0.1", "::1"}},
		{[]string{"10.0.0.1", "fd00::1"}, []string{"10.0.0.1", "fd00::1"}, []string{"ghcr.io", "10.0.0.2", "fd00::2"}},
		{[]string{"10.0.0.1"}, []string{"10.0.0.1"}, []string{"fd00::1"}},
		{nil, nil, []string{"ghcr.io", "10.0.0.1"}},
	} {
		published := must(ca.CA(c.hosts))
		for _, host := range c.permitted {
			if err := verify(must(ca.Certificate(host)).Leaf, published, host, time.Now()); err != nil {
				t.Errorf("the CA for %v: %v", c.hosts, err)
			}
		}
		for _, host := range c.refused {
			wantError(t, verify(must(ca.Certificate(host)).Leaf, published, host, time.Now()), "not authorized to sign for this name")
		}
		parsed := must(x509.ParseCertificate(der(published)))
		if !ConstrainedTo(parsed, c.hosts) || ConstrainedTo(parsed, append(c.hosts, "other.example")) || !parsed.PermittedDNSDomainsCritical {
			t.Errorf("the CA for %v permits %v and %v", c.hosts, parsed.PermittedDNSDomains, parsed.PermittedIPRanges)
		}
	}
}

func TestAnOldCopyOfTheTransparentCAGoesOnWorkingForItsHosts(t *testing.T) {
	dir := t.TempDir()
	old := must(transparentIn(dir).CA([]string{"ghcr.io"}))

	restarted := transparentIn(dir)
	if !bytes.Equal(old, must(restarted.CA([]string{"ghcr.io"}))) {
		t.Error("the same hosts give another certificate")
	}
	wider := must(restarted.CA([]string{"ghcr.io", "quay.io"}))
	for host, copies := range map[string][][]byte{"ghcr.io": {old, wider}, "quay.io": {wider, append(old, wider...)}} {
		for _, ca := range copies {
			if err := verify(must(restarted.Certificate(host)).Leaf, ca, host, time.Now()); err != nil {
				t.Error(err)
			}
		}
	}
}

func TestTheTransparentCAIsApartFromAtollsOwn(t *testing.T) {
	dir := t.TempDir()
	own := must(Own(dir, nil))
	if !missing(filepath.Join(dir, TransparentKeyName)) {
		t.Error("the key is made unasked")
	}
	cert := must(transparentIn(dir).Certificate("ghcr.io")).Leaf
	wantError(t, verify(cert, own.CA(), "ghcr.io", time.Now()), "unknown authority")
	if mode := must(os.Stat(filepath.Join(dir, TransparentKeyName))).Mode(); mode != 0o600 {
		t.Errorf("the key has the mode %v", mode)
	}
	if !FromTransparentCA(cert) || FromTransparentCA(leaf(own)) {
		t.Error("the two CAs are not told apart")
	}
	_, err := NewTransparent([]byte("cut short"))
	wantError(t, err, TransparentKeyName, "restore it")
}
