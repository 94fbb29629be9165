package naming_test

import (
	"strings"
	"testing"

	"github.com/atoll/atoll/config/naming"
)

func parseFile(t *testing.T, rawURL string) naming.File {
	t.Helper()
	f, err := naming.ParseFile(rawURL)
	if err != nil {
		t.Fatalf("ParseFile(%q): %v", rawURL, err)
	}
	return f
}

func TestFileKeepsItsSpellingAndShowsNoSecret(t *testing.T) {
	f := parseFile(t, "https://ann:secret@Files.example:8443/Tools/a%2Fb/v1+k3s1?token=secret#top")
	for _, c := range [][2]string{
		{f.String(), "https://files.example:8443/Tools/a%2Fb/v1+k3s1"},
		{f.URL().String(), "https://files.example:8443/Tools/a%2Fb/v1+k3s1?token=secret"},
		{f.Served(), "/files.example:8443/Tools/a%2Fb/v1+k3s1"},
		{f.Stored(), "files.example_8443/tools/a/b/v1-k3s1"},
	} {
		if c[0] != c[1] {
			t.Errorf("got %s, want %s", c[0], c[1])
		}
	}
}

func TestFilesThatShareARepositoryHaveTagsOfTheirOwn(t *testing.T) {
	upper := parseFile(t, "https://files.example/README")
	lower := parseFile(t, "https://files.example/readme")
	if upper.Stored() != lower.Stored() || upper.Tag() == lower.Tag() {
		t.Errorf("they are stored as %s:%s and %s:%s", upper.Stored(), upper.Tag(), lower.Stored(), lower.Tag())
	}
	if same := parseFile(t, "http://files.example:80/%52EADME?token=1"); same.Tag() != upper.Tag() {
		t.Errorf("another spelling of one URL has the tag %s, want %s", same.Tag(), upper.Tag())
	}
}

func TestWhatIsNoFileIsRefused(t *testing.T) {
	for rawURL, want := range map[string]string{
		"files.example/x":                "https://",
		"ftp://files.example/x":          "https://",
		"https://files.example":          "folder",
		"https://files.example/x/":       "folder",
		"https://files.example/a/../x":   `".."`,
		"https://files.example/a/%2e%2e": `".."`,
		"https://files.example/a//x":     "empty segment",
		"https://api/x":                  "reserved",

		"https://files.example/" + strings.Repeat("a", 3000): "limit",
	} {
		if _, err := naming.ParseFile(rawURL); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("ParseFile(%.40q) = %v, want an error with %s", rawURL, err, want)
		}
	}
}

func FuzzParseFile(f *testing.F) {
	f.Add("https://dl.k8s.io/release/v1.34.1/bin/linux/amd64/kubeadm")
	f.Add("http://[::1]:8080/a%2Fb/ü?x=1")
	f.Add("https://files.example/" + strings.Repeat("ab/", 200) + "c")
	f.Fuzz(func(t *testing.T, rawURL string) {
		file, err := naming.ParseFile(rawURL)
		if err != nil {
			return
		}
		if !naming.Valid(file.Stored()) || !naming.FileTag(file.Tag()) {
			t.Errorf("it is stored as %s:%s", file.Stored(), file.Tag())
		}
		if again := parseFile(t, file.String()); again.Stored() != file.Stored() || again.Tag() != file.Tag() {
			t.Errorf("%s is another file when it is read again", file)
		}
	})
}
