package config

import (
	"bytes"
	"path/filepath"
	"strings"
	"testing"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/armor"
	"github.com/sigstore/sigstore-go/pkg/testing/data"

	"github.com/atoll/atoll/e2e/upstream"
)

func TestARuleMatchesEachSpellingOfAName(t *testing.T) {
	key := string(upstream.NewKey().PublicPEM())
	for _, c := range []struct{ keys, in, out string }{
		{`match: "ghcr.io/org/**"`, "ghcr.io/org/app ghcr.io/org/a/b", "ghcr.io/organic/app quay.io/org/app org/app"},
		{`match: "oci://GHCR.io/Org"`, "ghcr.io/org ghcr.io/org/app", "ghcr.io/other"},
		{`match: "**"`, "app team/app docker.io/library/nginx", ""},
		{`match: "**/release/*"`, "release/app ghcr.io/org/release/app", "ghcr.io/org/app"},
		{`match: index.docker.io/nginx`, "docker.io/library/nginx", "docker.io/library/redis"},
		{`match: "corp.example:8443/**"`, "corp.example_8443/app", "corp.example/app"},
		{`match: "corp.example_8443/**"`, "corp.example_8443/app", "corp.example/app"},
		{`match: "ghcr.io/org/**"`, "ghcr.io_443/org/app", "ghcr.io_444/org/app"},
		{`match: "team_1/**"`, "team_1/app", "team/app"},
		{`match: "localhost:5000/team/**"`, "team/app", "other/app"},
		{`match: "team_a/**", except: [team_a/lab]`, "team_a/app team_a/labs", "team_a/lab team_a/lab/x"},
	} {
		cfg := loadText(t, "signatures: [{key: a.pub, "+c.keys+"}]", "a.pub", key)
		wantNames(t, c.keys, func(repo string) bool { return len(cfg.SignatureRules(repo)) > 0 }, c.in, c.out)
	}
}

func publicRoot(t *testing.T) string {
	t.Helper()
	text, err := data.TrustedRoot(t, "public-good.json").MarshalJSON()
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestAnIdentityMatchesAWholeName(t *testing.T) {
	cfg := loadText(t, `signatures: [{match: a.io, issuer: "https://i.example", trustedRoot: root.json,
  identity: [ci@org.example, "https://github.com/org/app/*@refs/tags/*"]}]`, "root.json", publicRoot(t))
	wantNames(t, "identity", cfg.Signatures[0].Keyless.Identity.MatchString,
		"ci@org.example https://github.com/org/app/.github/workflows/r.yaml@refs/tags/v1",
		"ci@org.example.evil xci@org.example ci@orgxexample https://github.com/org/app/r.yaml@refs/heads/main")
}

func armored(t *testing.T, keyring []byte) string {
	t.Helper()
	var text bytes.Buffer
	w, err := armor.Encode(&text, openpgp.PublicKeyType, nil)
	if err == nil {
		_, err = w.Write(keyring)
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return text.String() + "\n"
}

func TestAKeyringIsReadAsPeopleSaveIt(t *testing.T) {
	a, b := upstream.NewPublisher().Keyring(), upstream.NewPublisher().Keyring()
	keys := "pub ed25519 Publisher\n" + armored(t, a) + "\nAnother:\n" + armored(t, b)
	for _, file := range []string{string(a) + string(b), keys, "\uFEFF" + strings.ReplaceAll(keys, "\n", "\r\n  ")} {
		if got := loadText(t, "signatures: [{match: a.io, keyring: keys}]", "keys", file).Signatures[0].Keyrings; len(got) != 2 {
			t.Errorf("got %d keys of 2 from %.40q", len(got), file)
		}
	}
}

func TestARuleThatWouldNotHoldIsRefused(t *testing.T) {
	var secret bytes.Buffer
	if err := upstream.NewPublisher().SerializePrivate(&secret, nil); err != nil {
		t.Fatal(err)
	}
	const keyless = `match: a.io, issuer: "https://i.example", `
	for rule, want := range map[string]string{
		"key: a.pub":                                     "needs match",
		"match: a.io":                                    "names no signer",
		"match: a.io, key: []":                           "names no signer",
		"match: a.io/app:1, key: a.pub":                  "with no tag",
		"match: a.io, key: cosign.key":                   "cosign public-key",
		"match: a.io, keyring: a.pub":                    "no keyring",
		"match: a.io, keyring: pubring.kbx":              "keybox",
		"match: a.io, keyring: secring.gpg":              "private key",
		"match: a.io, identity: a@b.example":             "go together",
		"match: a.io, key: a.pub, trustedRoot: ok.json":  "go together",
		keyless + "identity: a@b.example":                "needs trustedRoot",
		keyless + `identity: "*", trustedRoot: ok.json`:  "let anyone sign",
		keyless + `identity: "^a", trustedRoot: ok.json`: "regular expression",
		keyless + "identity: a, trustedRoot: a.pub":      "no Sigstore trusted root",
	} {
		dir := t.TempDir()
		saveFiles(t, dir, "atoll.yaml", "signatures: [{"+rule+"}]", "a.pub", string(upstream.NewKey().PublicPEM()), "ok.json", publicRoot(t),
			"cosign.key", "-----BEGIN ENCRYPTED SIGSTORE PRIVATE KEY-----\nAA==\n-----END ENCRYPTED SIGSTORE PRIVATE KEY-----\n",
			"pubring.kbx", "\x00\x00\x00\x20\x01\x01\x00\x02KBXf", "secring.gpg", secret.String())
		if _, err := Load(filepath.Join(dir, "atoll.yaml")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", rule, err, want)
		}
	}
}
