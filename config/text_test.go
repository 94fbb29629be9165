package config

import (
	"encoding/pem"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
)

func TestASecretsFileHoldsOneSecret(t *testing.T) {
	read := func(text string) (string, error) {
		return Secret{File: saveFiles(t, t.TempDir(), "secret", text)}.Read()
	}
	if got, err := read("{\r\n  \"type\": \"service_account\"\r\n}\r\n"); got != "{\n  \"type\": \"service_account\"\n}" {
		t.Errorf("a key in JSON became %q, %v", got, err)
	}
	for text, want := range map[string]string{
		"\n# the robot's\nhush\n": "secret:2: more lines follow",
		"hush\xe4":                "secret:1: this line has a character that is not in UTF-8",
		"h\x00u\x00s\x00h\x00":    "secret:1: this line has the invisible character U+0000",
		"hush\u200b":              "secret:1: it has the invisible character U+200B",
		"\ufeff\r\n":              "secret is empty",
	} {
		if _, err := read(text); !strings.Contains(fmt.Sprint(err), want) || strings.Contains(err.Error(), "hush") {
			t.Errorf("%q gives %v, want %s", text, err, want)
		}
	}
}

func TestReadPEMKeepsEveryBlock(t *testing.T) {
	two := anyPublicKey + anyPublicKey
	texts := []string{"Bag Attributes\n  name: f\xfcr\n" + two + "# the end", strings.TrimSpace(anyPublicKey) + anyPublicKey, replacing("\n", "\u00a0\n")(two)}
	for _, save := range savedForms {
		texts = append(texts, save(two))
	}
	for _, text := range texts {
		plain, err := ReadPEM(saveFiles(t, t.TempDir(), "keys.pem", text))
		var again []byte
		for block, rest := pem.Decode(plain); block != nil; block, rest = pem.Decode(rest) {
			again = append(again, pem.EncodeToMemory(block)...)
		}
		if string(again) != two {
			t.Errorf("%q gives %q, %v", text, plain, err)
		}
	}
}

func TestAFilePastTheLimitIsRefused(t *testing.T) {
	_, err := ReadText(saveFiles(t, t.TempDir(), "large", strings.Repeat("a", MaxFileSize+1)))
	if !strings.Contains(fmt.Sprint(err), "large is larger than the limit of 16 MiB") {
		t.Errorf("got %v", err)
	}
}

// FuzzNamedFiles feeds one text to the reader of each kind of file that a config names.
func FuzzNamedFiles(f *testing.F) {
	for _, seed := range []string{anyPublicKey, "ci:" + anyHash + " # a", "\xff\xfea\x00:\x001\x00", "a: &a [*a]\r---\r"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		for _, config := range []string{"trustedKeys: named", "auth: {htpasswd: named}", "images: {list: named}", "charts: {repo: 'oci://x.io', name: a, values: named}"} {
			_, err := Load(saveFiles(t, dir, "atoll.yaml", config, "named", text))
			if mistake, ok := errors.AsType[*Error](err); err != nil && (!ok || filepath.Base(mistake.Position.File) != "named") {
				t.Fatalf("the error does not name the file: %v", err)
			}
		}
		if secret, err := readSecret(filepath.Join(dir, "named")); err == nil && (secret == "" || strings.ContainsAny(secret, "\x00\r\ufeff")) {
			t.Fatalf("the secret is %q", secret)
		}
	})
}
