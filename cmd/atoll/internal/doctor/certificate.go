package doctor

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	renewalNotice = 14 * 24 * time.Hour
	shownNames    = 6
)

// certificate judges trust, names and dates apart, where a client tells only the first fault.
func (e *exam) certificate(ctx context.Context) bool {
	return e.chain == nil || e.add(e.trust(ctx), names(e.chain[0], e.target.url("/").Hostname()), dates(e.chain, time.Now()))
}

// verifyChain returns why roots do not vouch for chain, whatever the date.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	opts := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool(), CurrentTime: time.Now()}
	for _, cert := range chain {
		opts.Intermediates.AddCert(cert)
		if opts.CurrentTime.After(cert.NotAfter) {
			opts.CurrentTime = cert.NotAfter
		} else if opts.CurrentTime.Before(cert.NotBefore) {
			opts.CurrentTime = cert.NotBefore
		}
	}
	_, err := chain[0].Verify(opts)
	return err
}

func (e *exam) trust(ctx context.Context) Finding {
	issuer := e.chain[len(e.chain)-1].Issuer.String()
	err := verifyChain(e.chain, e.roots)
	_, unknown := errors.AsType[x509.UnknownAuthorityError](err)
	switch {
	case err == nil && verifyChain(e.chain, nil) != nil:
		return checkCertificate.passes("trusted through %s, which clients need too", e.CAFile)
	case err == nil:
		return checkCertificate.passes("trusted by this system, from %q", issuer)
	case e.viaTransparent():
		return transparentDistrust(e.target.Hostname(), err)
	case !unknown:
		return checkCertificate.fails("the certificate cannot be trusted (%v)", err).fix("have it issued again, or give clients the CA's current certificate")
	}
	untrusted := checkCertificate.fails("its issuer %q is not trusted here", issuer).with(trustSwitches(e.target.Host))
	if e.CAFile != "" {
		untrusted.Detail += ", nor is it in " + e.CAFile
	}
	if ca := e.publishedCA(ctx); ca != nil {
		return untrusted.fix("give each client the CA from %s (SHA-256 %X), as atoll setup does", e.target.url("/ca.crt"), sha256.Sum256(ca.Raw))
	}
	return untrusted.fix("have the server send its intermediate certificates, or if the CA is a private one, give it to each client")
}

// publishedCA returns the certificate that an Atoll serves at /ca.crt, if it vouches for the chain.
func (e *exam) publishedCA(ctx context.Context) *x509.Certificate {
	ctx, cancel := context.WithTimeout(ctx, 2*connectTimeout)
	defer cancel()
	unverified := e.httpClient(&tls.Config{InsecureSkipVerify: true})
	published, err := send(ctx, unverified.Transport.RoundTrip, e.target.url("/ca.crt"), nil)
	roots := x509.NewCertPool()
	if err != nil || !roots.AppendCertsFromPEM(published.body) || verifyChain(e.chain, roots) != nil {
		return nil
	}
	block, _ := pem.Decode(published.body)
	ca, _ := x509.ParseCertificate(block.Bytes)
	return ca
}

func names(leaf *x509.Certificate, host string) Finding {
	if leaf.VerifyHostname(host) == nil {
		return checkCertificate.passes("names %s", host)
	}
	held := slices.Clone(leaf.DNSNames)
	for _, ip := range leaf.IPAddresses {
		held = append(held, ip.String())
	}
	if len(held) == 0 {
		return checkCertificate.fails("it has only a Common Name, which clients ignore").
			fix("have it issued again, with %s as a subject alternative name", host)
	}
	if len(held) > shownNames {
		held = append(held[:shownNames], "others")
	}
	return checkCertificate.fails("it is for %s, and not for %s", strings.Join(held, ", "), host).
		fix("use one of those names, or add this one to the certificate (for Atoll's own, to addresses in its config)")
}

func dates(chain []*x509.Certificate, now time.Time) Finding {
	first := slices.MinFunc(chain, func(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) })
	last := slices.MaxFunc(chain, func(a, b *x509.Certificate) int { return a.NotBefore.Compare(b.NotBefore) })
	which := func(cert *x509.Certificate) string {
		if cert == chain[0] {
			return "it"
		}
		return "its issuer's certificate"
	}
	stamp := func(t time.Time) string { return t.UTC().Format("2006-01-02 15:04 MST") }
	switch {
	case now.After(first.NotAfter):
		return checkCertificate.fails("%s expired at %s", which(first), stamp(first.NotAfter)).
			fix("renew it, or correct this machine's clock, which says %s", stamp(now))
	case now.Before(last.NotBefore):
		return checkCertificate.fails("%s is not valid until %s", which(last), stamp(last.NotBefore)).
			fix("correct the server's clock or this machine's, which says %s", stamp(now))
	// Some are issued for a day, and renewed as often.
	case first.NotAfter.Sub(now) < min(renewalNotice, first.NotAfter.Sub(first.NotBefore)/4):
		return checkCertificate.warns("%s expires %s", which(first), humanize.RelTime(first.NotAfter, now, "ago", "from now")).
			fix("renew it before %s", stamp(first.NotAfter))
	default:
		return checkCertificate.passes("valid until %s", stamp(first.NotAfter))
	}
}
