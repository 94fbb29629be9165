package store

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/parallel"
)

// keptBundles bounds the bundles that are remembered for one repository.
const keptBundles = 100

// Bundled holds, by repository and manifest, when a bundle last wanted it for its own sake. Inside an
// air gap that is all that is known of what the site runs.
type Bundled map[string]map[digest.Digest]time.Time

// Last returns the time of the last bundle that wanted anything of repo.
func (b Bundled) Last(repo string) (last time.Time) {
	for _, t := range b[repo] {
		if t.After(last) {
			last = t
		}
	}
	return last
}

// bundledPath is a file for each repository, so that a small bundle costs little in a large store.
func bundledPath(repo string) string { return path.Join(importsPath, repo, "_bundled.json") }

// Bundled returns what [Imports.NoteBundle] has noted.
func (is *Imports) Bundled(ctx context.Context) (Bundled, error) {
	repos, err := is.files.repositoriesUnder(ctx, importsPath)
	if err != nil {
		return nil, err
	}
	bundled, err := gather(ctx, repos, is.bundledIn)
	if errors.Is(err, ErrDamaged) {
		return nil, problem.Of(err).Fix("import the last bundle with that repository again")
	}
	return bundled, err
}

func (is *Imports) bundledIn(ctx context.Context, repo string) (times map[digest.Digest]time.Time, err error) {
	err = is.files.readJSON(ctx, bundledPath(repo), &times)
	return times, err
}

// NoteBundle remembers the roots of a bundle. It writes nothing if they are those of the last one.
func (is *Imports) NoteBundle(ctx context.Context, roots []Ref) error {
	byRepo := map[string]map[digest.Digest]bool{}
	for _, root := range roots {
		if byRepo[root.Repo] == nil {
			byRepo[root.Repo] = map[digest.Digest]bool{}
		}
		byRepo[root.Repo][root.Digest] = true
	}
	return parallel.Try(ctx, parallelIO, slices.Collect(maps.Keys(byRepo)), func(ctx context.Context, repo string) error {
		times, err := is.bundledIn(ctx, repo)
		if Lost(err) {
			times = nil
		} else if err != nil {
			return err
		}
		bundled := Bundled{repo: times}
		if maps.Equal(byRepo[repo], bundled.latest(repo)) {
			return nil
		}
		bundled.add(repo, byRepo[repo])
		return is.files.writeJSON(ctx, bundledPath(repo), bundled[repo])
	})
}

func (b Bundled) latest(repo string) map[digest.Digest]bool {
	last := b.Last(repo)
	latest := map[digest.Digest]bool{}
	for d, t := range b[repo] {
		if t.Equal(last) {
			latest[d] = true
		}
	}
	return latest
}

func (b Bundled) add(repo string, wanted map[digest.Digest]bool) {
	now := time.Now().UTC()
	if last := b.Last(repo); !now.After(last) { // a site with no network may have a clock that steps back
		now = last.Add(time.Nanosecond)
	}
	if b[repo] == nil {
		b[repo] = map[digest.Digest]time.Time{}
	}
	for d := range wanted {
		b[repo][d] = now
	}
	times := slices.CompactFunc(slices.SortedFunc(maps.Values(b[repo]), time.Time.Compare), time.Time.Equal)
	oldest := times[max(len(times)-keptBundles, 0)]
	maps.DeleteFunc(b[repo], func(_ digest.Digest, t time.Time) bool { return t.Before(oldest) })
}
