package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

var someSum = digest.FromString("some")

func TestAListOfFilesIsReadAsPeopleSaveIt(t *testing.T) {
	const list = "# made by a script\nhttps://dl.example/v1/kubeadm\n\n  https://Git.example:443/a%2Fb/x.tgz#top  # why\nhttps://dl.example/v1/kubeadm"
	for _, saved := range []string{list, "\uFEFF" + strings.ReplaceAll(list, "\n", "\r\n")} {
		text := fmt.Sprintf("files: [{list: files.list}, {url: 'https://dl.example/v1/kubeadm', sha256: %s}]", strings.ToUpper(someSum.String()))
		cfg, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text, "files.list", saved))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, file := range cfg.Files {
			got = append(got, fmt.Sprint(filepath.Base(file.Position.String()), " ", file.Name.Served(), " ", file.Digest))
		}
		want := []string{"files.list:2 /dl.example/v1/kubeadm " + someSum.String(), "files.list:4 /git.example/a%2Fb/x.tgz "}
		if !slices.Equal(got, want) || !cfg.ListsHost("git.example") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAMistakeAmongTheFilesHasItsLineAndShowsNoSecret(t *testing.T) {
	for entries, want := range map[string]string{
		"https://x.io/a?token=s3cret, https://x.io/a?token=other": "another scheme, query",
		"https://x.io/a, http://x.io/a":                           "another scheme, query",
		"{url: https://x.io/a, sha256: " + someSum.Encoded() + "}, {url: https://x.io/a, sha256: " + digest.FromString("").Encoded() + "}": "another sha256",
		"{url: https://x.io/a, sha256: abc}":  "not a SHA-256 sum",
		"'https://ann:s3cret@x.io/a/'":        "that of a folder",
		"'https://x.io/{{ version }}/a'":      "a variable",
		"{sha256: " + someSum.Encoded() + "}": "has url or list",
		"{list: bad.list}":                    "bad.list:2: not the URL of a file",
		"{list: empty}":                       "the list is empty",
	} {
		text := "files:\n- " + strings.ReplaceAll(strings.ReplaceAll(entries, ", http", "\n- http"), "}, {", "}\n- {")
		_, err := Load(saveFiles(t, t.TempDir(), "atoll.yaml", text, "bad.list", "https://x.io/a\nnginx:1?s3cret\n", "empty", ""))
		if message := fmt.Sprint(err); !strings.Contains(message, want) || strings.Contains(message, "s3cret") {
			t.Errorf("%s gives %v, want %q", entries, err, want)
		}
	}
}

func TestALoginInAFilesURLCountsForItsHost(t *testing.T) {
	cfg := loadText(t, "files: ['https://ann:s3cret@x.io/a?token=t']")
	if name := cfg.Files[0].Name; !cfg.HasLogin("x.io") || name.String() != "https://x.io/a" || name.URL().RawQuery != "token=t" {
		t.Errorf("got %s, with %+v", name, cfg.Upstreams)
	}
}

func TestDockerHubsHostsKeepTheirOwnFiles(t *testing.T) {
	cfg := loadText(t, "files: ['https://docker.io/a', 'https://index.docker.io/a']")
	if len(cfg.Files) != 2 || cfg.Files[1].Name.URL().Host != "index.docker.io" || cfg.Files[0].Name.Tag() == cfg.Files[1].Name.Tag() {
		t.Errorf("got %+v", cfg.Files)
	}
}

func FuzzAListOfFiles(f *testing.F) {
	f.Add("https://x.io/a # b\nhttp://u:p@[::1]:80/A%2f?q#r")
	f.Fuzz(func(t *testing.T, list string) {
		l := newLoader()
		_ = l.fileList(Chart{})("files.list", []byte(list))
		for _, file := range l.cfg.Files {
			again, err := naming.ParseFile(file.Name.String())
			if err != nil || again.Key() != file.Name.Key() || !naming.Valid(again.Stored()) {
				t.Errorf("%s is read again as %s (%v)", file.Name, again, err)
			}
		}
	})
}

func TestASumBehindAURLIsNotDroppedInSilence(t *testing.T) {
	_, err := new(loader).fileURL("https://dl.example/tool#sha256=abc")
	if err == nil || !strings.Contains(err.Error(), "sha256: SUM") {
		t.Errorf("got %v", err)
	}
}
