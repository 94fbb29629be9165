package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/sigstore/sigstore-go/pkg/root"
)

// SignatureRule is one entry of signatures. Any one of its signers meets it.
type SignatureRule struct {
	Position Position
	// Match is its pattern, as the user wrote it.
	Match string

	Keys     PublicKeys
	Keyless  *Keyless // nil if it names no identity
	Keyrings openpgp.EntityList

	match  pattern
	except []pattern
}

// Keyless is whose certificates count.
type Keyless struct {
	Issuer string
	// Identity matches the whole of each name that the rule allows.
	Identity    *regexp.Regexp
	TrustedRoot *root.TrustedRoot
}

// String says which rule it is.
func (r *SignatureRule) String() string {
	return fmt.Sprintf("the signatures rule %s on line %d", r.Match, r.Position.Line)
}

// SignatureRules returns those that a repository is under. It must meet each.
func (c *Config) SignatureRules(repo string) (rules []*SignatureRule) {
	if len(c.Signatures) == 0 {
		return nil
	}
	names := c.spellings(repo)
	covers := func(p pattern) bool { return p.covers(names) }
	for _, rule := range c.Signatures {
		if covers(rule.match) && !slices.ContainsFunc(rule.except, covers) {
			rules = append(rules, rule)
		}
	}
	return rules
}

func (l *loader) signatureRule(v value) error {
	rule := &SignatureRule{Position: v.position()}
	var match value
	var keyless Keyless
	var identities []string
	err := fields{
		"match":       keep(&match),
		"except":      scalars(&rule.except, parsePattern),
		"key":         list(l.content(rule.addKey)),
		"keyring":     list(l.contentWith(readKeyringFile, rule.addKeyring)),
		"issuer":      scalar(&keyless.Issuer, parseIssuer),
		"identity":    scalars(&identities, parseIdentity),
		"trustedRoot": l.content(keyless.readTrustedRoot),
	}.decode(v)
	if err != nil {
		return err
	}
	if match.node == nil {
		return v.errorf(`a rule needs match, like {match: "ghcr.io/org/**", key: cosign.pub}`)
	}
	if err := scalar(&rule.match, parsePattern)(match); err != nil {
		return err
	}
	rule.Match = match.node.Value
	if len(identities) > 0 {
		keyless.Identity = regexp.MustCompile("^(?:" + strings.Join(identities, "|") + ")$")
	}
	if keyless != (Keyless{}) {
		rule.Keyless = &keyless
	}
	if err := rule.checkSigners(); err != nil {
		return v.errorf("%v", err)
	}
	l.cfg.Signatures = append(l.cfg.Signatures, rule)
	return nil
}

func (r *SignatureRule) checkSigners() error {
	switch k := r.Keyless; {
	case k == nil && len(r.Keys)+len(r.Keyrings) == 0:
		return errors.New("the rule names no signer; add key, keyring, or issuer, identity and trustedRoot")
	case k == nil:
		return nil
	case k.Issuer == "" || k.Identity == nil:
		return errors.New("issuer, identity and trustedRoot go together, since anyone can get a certificate for some name; set all three")
	case k.TrustedRoot == nil:
		return errors.New("an identity needs trustedRoot, so that it can be checked offline; " + trustedRootRemedy)
	}
	return nil
}

func parseIssuer(s string) (string, error) {
	if !strings.Contains(s, "://") || strings.ContainsAny(s, "* ") {
		return "", fmt.Errorf("%q is not an issuer's URL; write all of it, like https://token.actions.githubusercontent.com", s)
	}
	return s, checkVisible(s)
}

// parseIdentity returns a regular expression.
func parseIdentity(s string) (string, error) {
	switch {
	case strings.Trim(s, "*.") == "":
		return "", errors.New("it would let anyone sign; name a signer, like release@example.com")
	case strings.HasPrefix(s, "^") || strings.HasSuffix(s, "$") || strings.Contains(s, `\.`):
		return "", fmt.Errorf("%q looks like a regular expression; write the whole name, with * for any text", s)
	}
	return starsToRegexp(s, ".*"), checkVisible(s)
}
