package config

import (
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/naming"
)

// DiscoveryPath follows an issuer's URL in that of its discovery document.
const DiscoveryPath = "/.well-known/openid-configuration"

// Issuer is one entry of auth.oidc.
type Issuer struct {
	// Name comes before the subject in its users' names.
	Name string
	// URL is what its tokens have as iss, letter for letter.
	URL      string
	Audience string

	// KeysFile, if set, held Keys, and nothing is fetched.
	KeysFile string
	Keys     []IssuerKey

	// KeysURL, if set, takes the place of discovery.
	KeysURL string
	// CA is PEM, and is trusted besides the system's.
	CA string
	// TokenFile has the bearer token for KeysURL. It may come and change after the config is loaded.
	TokenFile string
}

func (l *loader) issuer(v value) error {
	var issuer Issuer
	err := fields{
		"name":      scalar(&issuer.Name, parseIssuerName),
		"issuer":    scalar(&issuer.URL, word),
		"audience":  scalar(&issuer.Audience, word),
		"keysFile":  l.content(issuer.readKeys),
		"keysURL":   scalar(&issuer.KeysURL, parseKeysURL),
		"caFile":    l.content(issuer.readCA),
		"tokenFile": scalar(&issuer.TokenFile, l.path),
	}.decode(v)
	if err != nil {
		return err
	}
	if err := issuer.check(); err != nil {
		return v.errorf("%v", err)
	}
	for _, earlier := range l.cfg.Auth.OIDC {
		switch {
		case earlier.Name == issuer.Name:
			return v.errorf("an earlier entry has the name %s too; give each its own", issuer.Name)
		case earlier.URL == issuer.URL && earlier.Audience == issuer.Audience:
			return v.errorf("%s has the same issuer and audience as %s, so no token would tell which it is for; give each an audience of its own", issuer.Name, earlier.Name)
		}
	}
	l.cfg.Auth.OIDC = append(l.cfg.Auth.OIDC, issuer)
	return nil
}

func (i *Issuer) check() error {
	switch {
	case i.Name == "":
		return errors.New("name is missing; give a word such as ci, and the issuer's users are then ci:SUBJECT")
	case i.URL == "":
		return errors.New("issuer is missing; write what its tokens have as iss, like https://token.actions.githubusercontent.com")
	case i.Audience == "":
		return errors.New("audience is missing, and without one a token for any other service would do; name this Atoll, like atoll.corp")
	case strings.HasSuffix(i.URL, DiscoveryPath):
		return fmt.Errorf("issuer is the URL of the discovery document; leave out %s", DiscoveryPath)
	case i.KeysFile != "" && i.KeysURL+i.CA+i.TokenFile != "":
		return errors.New("with keysFile nothing is fetched; remove it, or else keysURL, caFile and tokenFile")
	case i.TokenFile != "" && i.KeysURL == "":
		return errors.New("the token in tokenFile goes only to keysURL; add that, like https://kubernetes.default.svc/openid/v1/jwks")
	case i.KeysFile != "" || i.KeysURL != "":
		return nil // the issuer is then only a name, and that of some clusters is no URL
	case !SafeForKeys(i.URL) || strings.ContainsAny(i.URL, "?#* "):
		return errors.New("issuer is no plain https:// URL, so its keys cannot be fetched safely; write it like https://gitlab.corp, or add keysFile")
	}
	return nil
}

var issuerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)

func parseIssuerName(s string) (string, error) {
	if !issuerName.MatchString(s) {
		return "", fmt.Errorf(`%q cannot begin a user's name; use up to 63 letters, digits, ".", "_" and "-", like ci`, s)
	}
	return s, nil
}

// parseKeysURL does not repeat the URL, which may hold a password.
func parseKeysURL(s string) (string, error) {
	if !SafeForKeys(s) {
		return "", errors.New("expected an https:// URL with no login in it, like https://kubernetes.default.svc/openid/v1/jwks")
	}
	return s, nil
}

// SafeForKeys reports whether nobody on the way could change what comes from a URL: it is HTTPS, or HTTP on loopback.
func SafeForKeys(address string) bool {
	u, err := url.Parse(address)
	if err != nil || !validHost(u) || u.User != nil {
		return false
	}
	return u.Scheme == "https" || u.Scheme == "http" && naming.Loopback(u.Host)
}

func (i *Issuer) readCA(path string, text []byte) error {
	text, err := plainPEM(path, text)
	if err != nil {
		return err
	}
	if !x509.NewCertPool().AppendCertsFromPEM(text) {
		return Position{File: path}.refuse("the file holds no certificate", "name the file with the CA of the issuer's HTTPS server")
	}
	i.CA = string(text)
	return nil
}
