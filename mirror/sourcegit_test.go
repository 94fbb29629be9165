package mirror_test

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/e2e/upstream"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/mirror/internal/mirrortest"
)

const (
	appsURL     = "https://up.example/team/apps.git"
	gitPassword = "correct-horse"
	packs       = "POST /*/git-upload-pack"
)

var defaultBranch = mirror.GitRef{URL: appsURL}

func sessionOf(t *testing.T, site *mirrortest.Site, mode mirror.Mode) *mirror.Session {
	session := site.Upstreams().Session(mode)
	t.Cleanup(func() { must(t, session.Close(t.Context())) })
	return session
}

func syncGit(t *testing.T, site *mirrortest.Site, ref mirror.GitRef) (fs.FS, error) {
	return sessionOf(t, site, mirror.Fetch).Git(t.Context(), ref)
}

func mustSyncGit(t *testing.T, site *mirrortest.Site, ref mirror.GitRef) fs.FS {
	t.Helper()
	files, err := syncGit(t, site, ref)
	must(t, err)
	return files
}

// state is a commit whose file "state" tells it from the others.
func state(text string) map[string]string { return map[string]string{"state": text} }

func expectFile(t *testing.T, files fs.FS, name, want string) {
	t.Helper()
	if files == nil {
		t.Errorf("there are no files, want %s", name)
	} else if got, err := fs.ReadFile(files, name); err != nil || string(got) != want {
		t.Errorf("%s holds %q (%v), want %q", name, got, err, want)
	}
}

func expectCount(t *testing.T, up *upstream.Server, pattern string, want int) {
	t.Helper()
	if got := up.Count(pattern); got != want {
		t.Errorf("%s was asked %d times, want %d", pattern, got, want)
	}
}

func cachedFiles(t *testing.T, site *mirrortest.Site, folder string) []string {
	files, err := filepath.Glob(filepath.Join(site.Store().Disk.CacheDir(), folder, "*"))
	must(t, err)
	return files
}

func configure(site *mirrortest.Site, host string, change func(*config.Upstream)) {
	settings := site.Config().Upstreams[host]
	change(&settings)
	site.Config().Upstreams[host] = settings
}

func withLogin(u *config.Upstream) {
	u.Credentials = config.Credentials{Username: "robot", Password: config.Secret{Value: gitPassword}}
}

func TestEachKindOfRefChoosesItsCommit(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	untagged := repo.Commit(state("untagged"))
	repo.Tag("v1.2.0", repo.Commit(state("1.2")))
	annotated := repo.Commit(state("1.10"))
	repo.AnnotatedTag("v1.10.0", annotated)
	repo.Tag("v1.11", repo.Commit(state("1.11")))
	repo.Tag("v2.0.0-rc.1", repo.Commit(state("rc")))
	repo.SetRef("refs/pull/7/head", repo.CommitOn("fork", state("pull")))
	repo.CommitOn("v1.2.0", state("branch"))
	repo.Commit(state("main"))

	for ref, want := range map[mirror.GitRef]string{
		{}:                                      "main",
		{Name: "HEAD"}:                          "main",
		{Branch: "v1.2.0"}:                      "branch",
		{Tag: "v1.2.0", Branch: "main"}:         "1.2",
		{Tag: "v1.10.0"}:                        "1.10",
		{Semver: ">=1.0.0", Tag: "v1.2.0"}:      "1.10",
		{Name: "1.*"}:                           "1.11",
		{Name: "fork"}:                          "pull",
		{Name: "v1.2.0"}:                        "1.2",
		{Name: "refs/pull/7/head"}:              "pull",
		{Name: untagged}:                        "untagged",
		{Name: untagged[:7]}:                    "untagged",
		{Commit: annotated[:9]}:                 "1.10",
		{Commit: untagged, Branch: "fork"}:      "untagged",
		{Commit: strings.ToUpper(untagged[:8])}: "untagged",
	} {
		t.Run(fmt.Sprint(ref), func(t *testing.T) {
			ref.URL = appsURL
			expectFile(t, mustSyncGit(t, site, ref), "state", want)
			kept, err := site.Git(t.Context(), ref)
			must(t, err)
			expectFile(t, kept, "state", want)
		})
	}
}

func TestARefThatChoosesNothingSaysWhy(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	repo.Tag("v1.2.0", repo.Commit(state("one")))
	site.Up.Git("empty")
	for ref, want := range map[mirror.GitRef]string{
		{URL: appsURL, Branch: "dev"}:       "Git repository " + appsURL + " at branch dev: the repository has no such branch or tag; check",
		{URL: appsURL, Name: "v1"}:          "no such branch or tag",
		{URL: appsURL, Semver: "2.x"}:       "no tag of the repository is in that range",
		{URL: appsURL, Semver: "new"}:       "not a range",
		{URL: appsURL, Commit: "0123456"}:   "no such commit",
		{URL: appsURL, Commit: "main"}:      "not a commit's hash",
		{URL: "https://up.example/empty"}:   "is empty",
		{URL: "https://up.example/missing"}: "not found upstream",
		{URL: "git://up.example/team/apps"}: "use the repository's https://",
		{URL: "file://" + site.Dir}:         "list its checkout under sources",
		{URL: site.Dir}:                     "list its checkout under sources",
	} {
		files, err := syncGit(t, site, ref)
		expectError(t, err, want)
		if files != nil || mirror.Temporary(err) {
			t.Errorf("%v: got files, or an error that may pass: %v", ref, err)
		}
	}
}

func TestACommitFarBackIsFoundByItsHashOrInTheHistory(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	first := repo.Commit(state("first"))
	second := repo.Commit(state("second"))
	for i := range 70 {
		repo.Commit(state(fmt.Sprint(i)))
	}
	expectFile(t, mustSyncGit(t, site, mirror.GitRef{URL: appsURL, Commit: first}), "state", "first")
	expectCount(t, site.Up, packs, 2)

	repo.AllowHashes()
	site.Up.ResetTraffic()
	expectFile(t, mustSyncGit(t, site, mirror.GitRef{URL: appsURL, Commit: second}), "state", "second")
	if sent := site.Up.BytesServed(packs); sent > 1000 {
		t.Errorf("%d bytes were sent for one small commit", sent)
	}

	_, err := syncGit(t, site, mirror.GitRef{URL: appsURL, Commit: strings.Repeat("1", 40)})
	expectError(t, err, "no such commit")

	site.Up.ResetTraffic()
	mustSyncGit(t, site, mirror.GitRef{URL: appsURL, Commit: first})
	expectCount(t, site.Up, "*", 0)
}

func TestAnUnchangedRefCostsOneListingInEachSession(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(state("one"))
	mustSyncGit(t, site, defaultBranch)
	site.Up.ResetTraffic()

	session := sessionOf(t, site, mirror.Fetch)
	for range 2 {
		_, err := session.Git(t.Context(), defaultBranch)
		must(t, err)
	}
	expectCount(t, site.Up, "*", 1)
}

func TestANewCommitReplacesTheCopyWhileReadersKeepTheOld(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	repo.Commit(state("old"))
	old := mustSyncGit(t, site, defaultBranch)
	repo.Commit(state("new"))
	expectFile(t, mustSyncGit(t, site, defaultBranch), "state", "new")

	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() { expectFile(t, old, "state", "old") })
	}
	readers.Wait()
	copies := cachedFiles(t, site, "git")
	if len(copies) != 1 {
		t.Fatalf("the cache has %v, want one file", copies)
	}
	folder, err := os.Stat(filepath.Dir(copies[0]))
	must(t, err)
	if folder.Mode().Perm() != 0o700 {
		t.Errorf("the folder has the mode %v", folder.Mode())
	}
}

func TestAPreviewReadsTheNewCommitAndKeepsNothing(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(state("one"))
	files, err := sessionOf(t, site, mirror.Preview).Git(t.Context(), defaultBranch)
	must(t, err)
	expectFile(t, files, "state", "one")

	_, err = site.Git(t.Context(), defaultBranch)
	expectError(t, err, "Git repository "+appsURL+" at HEAD has not been fetched yet; run atoll sync")
	if !errors.Is(err, mirror.ErrNotFetched) {
		t.Errorf("got %v, want ErrNotFetched", err)
	}
}

func TestAGitOutageGivesTheEarlierCopyAndATemporaryError(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	repo.Commit(state("old"))
	mustSyncGit(t, site, defaultBranch)
	repo.Commit(state("new"))
	site.Up.Script(packs, 1, mirrortest.Outage())
	site.Up.Script(packs, 1, upstream.Respond(http.StatusOK, "00000008NAK\n0009\x01PACK0000"))

	for range 2 {
		files, err := syncGit(t, site, defaultBranch)
		expectFile(t, files, "state", "old")
		if !mirror.Temporary(err) {
			t.Errorf("got %v, want an error that may pass", err)
		}
	}
}

func TestAPackThatIsCutOffIsFetchedAgain(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(state("one"))
	site.Up.Script(packs, 1, upstream.Cut(100))
	expectFile(t, mustSyncGit(t, site, defaultBranch), "state", "one")
}

func TestADamagedCopyIsNoAnswerAndIsFetchedAgain(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(state("one"))
	mustSyncGit(t, site, defaultBranch)
	file := cachedFiles(t, site, "git")[0]
	content, err := os.ReadFile(file)
	must(t, err)
	content[100]++
	must(t, os.WriteFile(file, content, 0o600))

	_, err = site.Git(t.Context(), defaultBranch)
	expectError(t, err, "cannot be read")
	expectFile(t, mustSyncGit(t, site, defaultBranch), "state", "one")
}

func TestACommitIsAFileSystem(t *testing.T) {
	site := mirrortest.New(t, "")
	long := strings.Repeat("a line that both files have\n", 2000)
	site.Up.Git("team/apps").Commit(map[string]string{"base/a": long, "base/b": long + "b", "empty": "", "prod/base": upstream.Symlink("../base")})
	files := mustSyncGit(t, site, defaultBranch)
	must(t, fstest.TestFS(files, "base/a", "base/b", "empty"))
	expectFile(t, files, "prod/base/a", long)
	expectFile(t, files, "prod/base/b", long+"b")
}

func TestReadingInsideASubmoduleSaysSo(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(map[string]string{"vendor/lib": upstream.Submodule})
	files := mustSyncGit(t, site, defaultBranch)
	_, readErr := fs.ReadFile(files, "vendor/lib/app.yaml")
	_, listErr := fs.ReadDir(files, "vendor/lib")
	if !errors.Is(readErr, mirror.ErrSubmodule) || !errors.Is(listErr, mirror.ErrSubmodule) {
		t.Errorf("got %v and %v", readErr, listErr)
	}
}

func TestAGitLoginComesFromUpstreamsAndStaysWithItsHost(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.RequireBasic("robot", gitPassword)
	_, err := syncGit(t, site, defaultBranch)
	expectError(t, err, "set credentials for up.example under upstreams")

	configure(site, "up.example", withLogin)
	moved := upstream.Start(t)
	moved.Git("team/apps").Commit(state("moved"))
	site.Up.Script("GET /*/info/refs", upstream.Always, upstream.Redirect(moved.URL()))
	expectFile(t, mustSyncGit(t, site, defaultBranch), "state", "moved")
	for _, r := range moved.Requests() {
		if r.Header.Get("Authorization") != "" {
			t.Errorf("%s got the login", r)
		}
	}
}

func TestALoginInAGitURLIsUsedAndNeverShownOrKept(t *testing.T) {
	site := mirrortest.New(t, "")
	configure(site, site.Up.Host(), func(*config.Upstream) {})
	site.Up.RequireBasic("robot", gitPassword)
	repo := site.Up.Git("team/apps")
	repo.Commit(state("one"))
	ref := mirror.GitRef{URL: strings.Replace(repo.URL(), "://", "://robot:"+gitPassword+"@", 1)}
	mustSyncGit(t, site, ref)
	kept, err := os.ReadFile(cachedFiles(t, site, "git")[0])
	must(t, err)

	repo.Commit(state("two"))
	echo := "ERR no access with " + gitPassword
	site.Up.Script(packs, 1, upstream.Respond(http.StatusOK, fmt.Sprintf("%04x%s", len(echo)+4, echo)))
	_, err = syncGit(t, site, ref)
	expectError(t, err, "no access with ***")
	if bytes.Contains(kept, []byte(gitPassword)) || strings.Contains(err.Error(), gitPassword) {
		t.Errorf("the password is in the copy, or in %v", err)
	}
}

func TestAStrangerGetsNoLoginSentOverPlainHTTP(t *testing.T) {
	site := mirrortest.New(t, "")
	configure(site, site.Up.Host(), withLogin)
	site.Up.RequireBasic("robot", gitPassword)
	_, err := syncGit(t, site, mirror.GitRef{URL: site.Up.Git("team/apps").URL(), NamedBy: "up.example"})
	expectError(t, err, "no credentials were sent over plain HTTP")
}

func TestOnlyTheUserMayNameAPrivateGitHost(t *testing.T) {
	site := mirrortest.New(t, "")
	unlisted := upstream.Start(t)
	repo := unlisted.Git("team/apps")
	repo.Commit(map[string]string{"a.yaml": "a: 1"})
	_, err := syncGit(t, site, mirror.GitRef{URL: repo.URL(), NamedBy: "stranger.example"})
	expectError(t, err, "is on a private address")
	expectCount(t, unlisted, "*", 0)
	if _, err := syncGit(t, site, mirror.GitRef{URL: repo.URL()}); err != nil {
		t.Error(err)
	}
}

func TestALoginPageIsNoGitServer(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Script("*", 1, upstream.LoginPage())
	_, err := syncGit(t, site, defaultBranch)
	expectError(t, err, "does not answer as a Git server does")
}

func TestAnSSHURLIsFetchedWithTheConfiguredKey(t *testing.T) {
	site := mirrortest.New(t, "")
	repo := site.Up.Git("team/apps")
	first := repo.Commit(state("first"))
	repo.Commit(state("second"))
	server := site.Up.StartSSH()
	configure(site, server.Host, func(u *config.Upstream) {
		u.SSHKey = server.KeyFile
		u.KnownHosts = server.KnownHostsFile
	})
	for range 2 {
		expectFile(t, mustSyncGit(t, site, mirror.GitRef{URL: server.URL("team/apps")}), "state", "second")
	}
	expectFile(t, mustSyncGit(t, site, mirror.GitRef{URL: server.URL("team/apps"), Commit: first}), "state", "first")
	_, err := syncGit(t, site, mirror.GitRef{URL: server.URL("missing")})
	expectError(t, err, "refused (no such repository)")
	expectCount(t, site.Up, "*", 0)
}

func TestAnSSHURLWithNoKeyIsFetchedOverHTTPS(t *testing.T) {
	site := mirrortest.New(t, "")
	site.Up.Git("team/apps").Commit(state("one"))
	for _, url := range []string{"git@up.example:team/apps.git", "ssh://git@up.example:2222/team/apps"} {
		expectFile(t, mustSyncGit(t, site, mirror.GitRef{URL: url}), "state", "one")
	}
	_, err := syncGit(t, site, mirror.GitRef{URL: "git@up.example:private"})
	expectError(t, err, "set sshKey and knownHosts for up.example under upstreams")
}

func TestSpellingsOfOneGitRepository(t *testing.T) {
	const apps = "https://git.corp/team/apps"
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{apps, "https://robot:token@GIT.corp:443/team/apps.git/", true},
		{apps, "http://git.corp/team/apps", true},
		{apps, "git@git.corp:team/apps.git", true},
		{apps, "git.corp:/team/apps", true},
		{apps, "ssh://git@git.corp:2222/team/apps", true},
		{"git@git.corp:team/apps", "ssh://git.corp:22/team/apps", true},
		{"git@ssh.dev.azure.com:v3/corp/team/apps", "https://corp@dev.azure.com/corp/team/_git/apps", true},
		{apps, apps + "2", false},
		{apps, "https://git.corp:8443/team/apps", false},
		{apps, "https://other.corp/team/apps", false},
		{"git@git.corp:team/apps", "ssh://git.corp:2222/team/apps", false},
		{"/srv/one", "/srv/two", false},
		{"", "", false},
	} {
		if mirror.SameGitRepository(c.a, c.b) != c.same || mirror.SameGitRepository(c.b, c.a) != c.same {
			t.Errorf("%q and %q: want %v", c.a, c.b, c.same)
		}
	}
}
