package gitrepo

import (
	"strings"
	"testing"
)

func TestAnAddressIsShownWithNoLogin(t *testing.T) {
	for text, want := range map[string]string{
		"https://robot:secret@Git.corp/apps/": "https://git.corp/apps",
		"git@git.corp:team/apps.git":          "git.corp:team/apps.git",
		"git@[::1]:/srv/apps":                 "ssh://[::1]/srv/apps",
		"git+ssh://git@git.corp/~me/apps":     "git.corp:~me/apps",
	} {
		if address, err := ParseAddress(text); err != nil || address.String() != want {
			t.Errorf("%s: got %v, %v; want %s", text, address, err, want)
		}
	}
}

func TestWhatIsNoAddressIsRefusedAndNotQuoted(t *testing.T) {
	for _, text := range []string{
		"", "../secret", "FILE:///secret", "ftp://git.corp/secret", "https://git.corp/apps?token=secret", "https:///secret",
		"robot:secret@git.corp/apps", "https://robot:secret%@git.corp/apps", "git.corp:--secret", "ssh://git.corp/secret%0a",
	} {
		if _, err := ParseAddress(text); err == nil || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func FuzzAnAddressIsTheSameAsItself(f *testing.F) {
	f.Add("git@git.corp:team/apps.git")
	f.Add("https://robot:secret@git.corp:8443/apps")
	f.Fuzz(func(t *testing.T, text string) {
		address, err := ParseAddress(text)
		if err == nil && (!address.Same(address) || address.web().Host == "" || address.String() == "") {
			t.Errorf("%q is read as %#v", text, address.URL)
		}
	})
}
