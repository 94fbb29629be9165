package site_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/sitetest"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

var errDown = errors.New("it is down")

// fakeRemote gives one answer to all, and notes who has named each thing that it is asked for.
type fakeRemote struct {
	files   fs.FS
	content []byte
	err     error
	namedBy []string
}

func remoteWithCopy(err error) *fakeRemote {
	return &fakeRemote{files: fstest.MapFS{}, content: []byte("text"), err: err}
}

func (r *fakeRemote) Git(_ context.Context, ref mirror.GitRef) (fs.FS, error) {
	r.namedBy = append(r.namedBy, ref.NamedBy)
	return r.files, r.err
}

func (r *fakeRemote) Download(_ context.Context, _, namedBy string) ([]byte, error) {
	r.namedBy = append(r.namedBy, namedBy)
	return r.content, r.err
}

func (r *fakeRemote) File(ctx context.Context, file site.WantedFile) ([]byte, error) {
	return r.Download(ctx, file.Name.String(), file.NamedBy)
}

func (r *fakeRemote) Artifact(_ context.Context, _ config.Image, _, namedBy string) (fs.FS, error) {
	r.namedBy = append(r.namedBy, namedBy)
	return r.files, r.err
}

// fetches holds each way to remote content, by its scheme. Each returns what the content is called, and its host.
var fetches = map[string]func(s *site.Scope, from site.Origin, url string) (site.Origin, error){
	"ssh": func(s *site.Scope, from site.Origin, url string) (site.Origin, error) {
		return originOf(s.Git(from, mirror.GitRef{URL: url}))
	},
	"oci": func(s *site.Scope, from site.Origin, url string) (site.Origin, error) {
		return originOf(s.Artifact(from, site.Artifact{URL: url}))
	},
	"https": func(s *site.Scope, from site.Origin, url string) (site.Origin, error) {
		_, origin, err := s.Download(from, url)
		return origin, err
	},
}

func originOf(top tree.Path, err error) (site.Origin, error) {
	if err != nil {
		return site.Origin{}, err
	}
	return site.At(top, 0), nil
}

func TestALoginIsTakenOutOfAURLAndNothingElse(t *testing.T) {
	for url, want := range map[string]string{
		"https://ann:p@ss@h.example/a":           "https://h.example/a",
		"https://ann:ab/c+d@h.example/a":         "https://h.example/a",
		"https://token@h.example/pkg@1.0/a":      "https://h.example/pkg@1.0/a",
		"https://[::1]:80/pkg@1.0/a":             "https://[::1]:80/pkg@1.0/a",
		"oci://h.example:5000/a:1@" + someDigest: "oci://h.example:5000/a:1@" + someDigest,
		"git@h.example:a.git":                    "git@h.example:a.git",
	} {
		if got := site.WithoutLogin(url); got != want {
			t.Errorf("%s gives %s", url, got)
		}
	}
}

func TestNoOutcomeOfAFetchShowsALogin(t *testing.T) {
	urls := []string{"ann:" + secret + "@h.example/a", secret + "@h.example/a", "ann:" + secret + "/b@h.example/a", "h.example/a?token=" + secret,
		"ann:" + secret + "@h.example/a" + site.Unknown("b")}
	for scheme, fetch := range fetches {
		for _, url := range urls {
			for _, remote := range []site.Remote{nil, remoteWithCopy(nil), remoteWithCopy(errDown), &fakeRemote{err: errDown}} {
				s, scope := newSite(t, nil, remote)
				origin, err := fetch(scope, at("a.yaml", 1), scheme+"://"+url)
				expectMessage(t, site.Readable(fmt.Sprint(origin.File, origin.Host, err, result(s).Lines(), result(s).Messages())), "h.example/a")
			}
		}
	}
}

func TestAFetchThatFailsGoesOnWithAnEarlierCopy(t *testing.T) {
	for scheme, fetch := range fetches {
		url := scheme + "://h.example/a"
		s, scope := newSite(t, nil, remoteWithCopy(errDown))
		origin, err := fetch(scope, at("a.yaml", 1), url)
		if err != nil || origin.Host != "h.example" || len(s.Unresolved) != 1 || !errors.Is(s.Unresolved[0].Err, errDown) {
			t.Errorf("%s is of the host %q (%v), with %v", url, origin.Host, err, s.Unresolved)
		}
		for want, remote := range map[error]site.Remote{errDown: &fakeRemote{err: errDown}, site.ErrRemote: nil} {
			_, scope := newSite(t, nil, remote)
			if _, err := fetch(scope, at("a.yaml", 1), url); !errors.Is(err, want) {
				t.Errorf("%s gives %v, want %v", url, err, want)
			}
		}
	}
}

func TestATreeIsFetchedOnceForEachWhoNamesIt(t *testing.T) {
	for _, scheme := range []string{"ssh", "oci"} {
		remote := remoteWithCopy(nil)
		_, scope := newSite(t, nil, remote)
		for _, host := range []string{"", "stranger.example", ""} {
			_, err := fetches[scheme](scope, site.Origin{Host: host}, scheme+"://h.example/a")
			must(t, err)
		}
		if !slices.Equal(remote.namedBy, []string{"", "stranger.example"}) {
			t.Errorf("%s is fetched for %q", scheme, remote.namedBy)
		}
	}
}

func TestTheCheckoutsOwnURLNeedsNoFetch(t *testing.T) {
	sitetest.Case{}.Run(t, func(s *site.Scope, top tree.Path) {
		if got, err := s.Git(at("a.yaml", 1), mirror.GitRef{URL: "ssh://git@git.example.com/site"}); got != top {
			t.Errorf("got another tree (%v)", err)
		}
	}).Expect(t)
}

func TestAnArtifactsDigestOutranksItsRangeAndThatItsTag(t *testing.T) {
	for want, artifact := range map[string]site.Artifact{
		":latest []":             {},
		":main []":               {Tag: "main"},
		" [1.3.0]":               {Tag: "main", Semver: "1.x"},
		"@" + someDigest + " []": {Tag: "main", Semver: "1.x", Digest: someDigest},
	} {
		s, scope := newSite(t, nil, nil)
		artifact.URL = "oci://h.example/a"
		must(t, scope.AddArtifact(at("a.yaml", 1), artifact))
		var selected []string
		if image := s.Artifacts[0]; image.Ref.Reference() == "" {
			selected = image.Versions.Select([]string{"1.2.0", "1.3.0", "2.0.0", "main"})
		}
		if got := fmt.Sprint(s.Artifacts[0].Ref, " ", selected); got != "h.example/a"+want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
