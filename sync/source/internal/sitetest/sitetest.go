// Package sitetest runs readers over a few files, for their tests.
package sitetest

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// CheckoutURL is the remote of every [Case].
const CheckoutURL = "https://git.example.com/site.git"

// Files holds texts by their names.
type Files map[string]string

// Case is a checkout, and what surrounds it.
type Case struct {
	Files   Files
	Source  config.Source // for its Vars and Skip
	Readers map[site.Type]site.Reader
	// Remote holds repositories by URL, artifacts by HOST/PATH, and downloads by URL under the name "". If it is nil, there is no network.
	Remote map[string]Files
}

// Result is what a site has found.
type Result struct{ site.Found }

// Run calls start with the top of the checkout, and then the readers.
func (c Case) Run(t testing.TB, start func(*site.Scope, tree.Path)) Result {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, c.Files.fs()); err != nil {
		t.Fatal(err)
	}
	return c.RunIn(t, dir, start)
}

// RunIn is Run for the files in a folder.
func (c Case) RunIn(t testing.TB, dir string, start func(*site.Scope, tree.Path)) Result {
	t.Helper()
	cfg, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	var from site.Remote
	if c.Remote != nil {
		from = remote(c.Remote)
	}
	s := site.New(cfg, c.Readers, from)
	top := tree.Local(tree.NewFolder(dir), dir, "", &s.Budget).Root()
	start(s.Scope(t.Context(), c.Source, site.Checkout{Start: top, Top: top, URLs: []string{CheckoutURL}}), top)
	s.Finish(t.Context())
	return Result{s.Found}
}

// Apply is Run with the objects in the named files.
func (c Case) Apply(t testing.TB, names ...string) Result {
	t.Helper()
	return c.Run(t, func(s *site.Scope, top tree.Path) {
		for _, name := range names {
			objects, err := site.ReadFile(top.Join(name))
			if err != nil {
				t.Fatal(err)
			}
			s.Apply(objects...)
		}
	})
}

// Lines returns all that was found, sorted, with one line for each:
//
//	chart REPO NAME VERSION DIGEST (FILE:LINE), less what is empty, or: chart local (FILE:LINE)
//	image REFERENCE (FILE:LINE), artifact REFERENCE (FILE:LINE), file URL (FILE:LINE)
//	unresolved (FILE:LINE), warning (FILE:LINE), excused (FILE:LINE)
func (r Result) Lines() (lines []string) {
	add := func(from config.Position, words ...any) {
		lines = append(lines, fmt.Sprintf("%s (%s)", strings.Join(strings.Fields(fmt.Sprintln(words...)), " "), from))
	}
	for _, release := range r.Releases {
		if c := release.Chart; release.Archive == nil {
			add(c.Position, "chart", c.Repo, c.Name, release.Version, c.Digest)
		} else {
			add(c.Position, "chart local")
		}
	}
	for _, image := range r.Images {
		add(image.From, "image", image.Image)
	}
	for _, artifact := range r.Artifacts {
		add(artifact.Position, "artifact", artifact.Ref)
	}
	for _, file := range r.Files {
		add(file.From, "file", file.URL)
	}
	for word, notes := range map[string][]site.Note{"unresolved": r.Unresolved, "warning": r.Warnings, "excused": r.Excused} {
		for _, note := range notes {
			add(note.From, word)
		}
	}
	slices.Sort(lines)
	return lines
}

// Messages returns the text of all that is unresolved or warned of.
func (r Result) Messages() string {
	var text strings.Builder
	for _, note := range slices.Concat(r.Unresolved, r.Warnings) {
		fmt.Fprintf(&text, "%s: %v\n", note.From, note.Err)
	}
	return text.String()
}

// Expect fails the test unless [Result.Lines] are want, in any order.
func (r Result) Expect(t testing.TB, want ...string) {
	t.Helper()
	if got := r.Lines(); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Errorf("found:\n%s\nwant:\n%s\nmessages:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"), r.Messages())
	}
}

func (f Files) fs() fs.FS {
	files := fstest.MapFS{}
	for name, text := range f {
		files[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return files
}

type remote map[string]Files

func (r remote) files(key string) (fs.FS, error) {
	if r[key] == nil {
		return nil, mirror.ErrNotFetched
	}
	return withSubmodules{r[key].fs()}, nil
}

func (r remote) Git(_ context.Context, ref mirror.GitRef) (fs.FS, error) { return r.files(ref.URL) }

func (r remote) Artifact(_ context.Context, image config.Image, _, _ string) (fs.FS, error) {
	return r.files(image.Ref.Repository())
}

func (r remote) File(ctx context.Context, file site.WantedFile) ([]byte, error) {
	return r.Download(ctx, file.Name.String(), file.NamedBy)
}

func (r remote) Download(_ context.Context, url, _ string) ([]byte, error) {
	if r[url] == nil {
		return nil, mirror.ErrNotFetched
	}
	return []byte(r[url][""]), nil
}
