package gitrepo

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func writeFiles(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func TestRemotesAreFoundInEachKindOfCheckout(t *testing.T) {
	dir := writeFiles(t, map[string]string{
		".gitconfig": "[url \"git@git.corp:\"]\n insteadOf = corp:\n[url \"https://other.corp/\"]\n insteadOf = c\n",
		"main/.git/config": "[core]\n repositoryformatversion = 1\n[extensions]\n refstorage = reftable\n" +
			"[remote \"origin\"]\n url = https://ci:token@git.corp/apps\n[remote \"fork\"]\n URL = corp:fork\n",
		"main/clusters/prod/app.yaml":        "",
		"main/.git/worktrees/next/commondir": "../..\n",
		"next/.git":                          "gitdir: ../main/.git/worktrees/next\n",
		"main/.git/modules/lib/config":       "[remote \"origin\"]\n url = git@git.corp:lib\n",
		"main/lib/.git":                      "gitdir: ../.git/modules/lib\n",
		"mounted/.git":                       "gitdir: /not/in/this/container\n",
		"main/marked/.git/description":       "",
		"plain/app.yaml":                     "",
	})
	if err := errors.Join(os.Symlink("main/clusters", filepath.Join(dir, "inside")), os.Symlink("main", filepath.Join(dir, "current"))); err != nil {
		t.Fatal(err)
	}
	both := []string{"https://git.corp/apps", "corp:fork", "git@git.corp:fork"}
	for from, want := range map[string]struct {
		root string
		urls []string
	}{
		"main/clusters/prod/app.yaml": {"main", both},
		"inside/prod":                 {"main", both},
		"current/clusters":            {"current", both},
		"next":                        {"next", both},
		"main/lib":                    {"main/lib", []string{"git@git.corp:lib"}},
		"mounted":                     {"mounted", nil},
		"main/marked":                 {"main/marked", nil},
		"plain":                       {},
	} {
		root, urls, err := Remotes(filepath.Join(dir, from))
		if err != nil || strings.TrimPrefix(root, dir+"/") != want.root || !slices.Equal(urls, want.urls) {
			t.Errorf("%s: got %q, %q, %v; want %v", from, root, urls, err, want)
		}
	}
}

func TestABrokenGitConfigIsNotQuoted(t *testing.T) {
	_, _, err := Remotes(writeFiles(t, map[string]string{".git/config": "[remote secret"}))
	if err == nil || strings.Contains(err.Error(), "secret") {
		t.Errorf("got %v", err)
	}
}
