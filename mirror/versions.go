package mirror

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror/internal/upstream"
)

// ChartName is a chart of an upstream repository.
type ChartName struct {
	naming.Chart

	// NamedBy is the host of the chart that depends on this one, or "" if the config names it.
	NamedBy string

	// Derived says how Repo was worked out, if the chart is named by a URL at Atoll.
	Derived Derivation
}

// Versions returns the versions of a chart that want selects, newest first. Where the
// upstream has dropped them all, those in the store count, with a warning.
func (s *Session) Versions(ctx context.Context, name ChartName, want config.Versions) (versions, warnings []string, err error) {
	contents, err := s.store.Contents(ctx, name.Stored())
	if err != nil {
		return nil, nil, err
	}
	stored := contents.Versions()
	if !name.HasUpstream() {
		versions, err = SelectStored(stored, want)
		return versions, nil, err
	}
	name = s.located(ctx, name, want)
	offered, warnings, err := s.offeredVersions(ctx, name, want)
	if err != nil && (!upstream.Gone(err) || upstream.Temporary(err)) {
		return nil, warnings, s.explainName(name, err)
	}
	dropped := delisted(want, offered, stored)
	if len(dropped) > 0 {
		warnings = append(warnings, fmt.Sprintf("the upstream no longer lists %s; what is stored stays served", strings.Join(dropped, ", ")))
	}
	versions = want.Select(offered)
	if len(versions) == 0 {
		versions = dropped
	}
	if len(versions) == 0 {
		return nil, warnings, s.explainName(name, cmp.Or(err, nothingMatches(name, want, offered)))
	}
	return versions, warnings, nil
}

// ChartNames returns the names in a classic repository's index, sorted.
func (s *Session) ChartNames(ctx context.Context, repo naming.ChartRepo) ([]string, error) {
	if _, own := s.Config().Names().LocalPath(repo.String()); own {
		return nil, problem.New(problem.Misuse, "%s is Atoll itself, and a glob matches only an upstream's charts", repo).Fix("give each chart an entry with its name")
	}
	index, err := s.Index(ctx, repo, "")
	if err != nil {
		return nil, err
	}
	return index.Names(), nil
}

// SelectStored returns those of the stored versions that want selects, or an error if there is none.
func SelectStored(stored []string, want config.Versions) ([]string, error) {
	versions := want.Select(stored)
	if len(versions) == 0 {
		return nil, problem.New(problem.NotStored, "no stored version matches %s", want)
	}
	return versions, nil
}

// delisted returns the stored versions that want would select if the upstream still offered them.
func delisted(want config.Versions, offered, stored []string) []string {
	canonical := func(version string) string {
		if v, err := semver.NewVersion(version); err == nil {
			return fmt.Sprint(v.Major(), v.Minor(), v.Patch(), "-", v.Prerelease())
		}
		return version
	}
	gone := map[string]string{}
	for _, version := range stored {
		gone[canonical(version)] = version
	}
	for _, version := range offered {
		delete(gone, canonical(version))
		if len(gone) == 0 {
			return nil
		}
	}
	selected := want.Select(slices.AppendSeq(want.Select(offered), maps.Values(gone)))
	return slices.DeleteFunc(selected, func(version string) bool { return gone[canonical(version)] == "" })
}

// anyVersion selects prereleases too.
func anyVersion() config.Versions {
	all, _ := config.ParseVersions(">=0.0.0-0") // which is valid
	return all
}

func nothingMatches(name ChartName, want config.Versions, offered []string) error {
	if len(offered) == 0 {
		return problem.New(problem.Absent, "%s has no chart of this name", name.Repo).Fix("check its name and repo")
	}
	newest := strings.Join(anyVersion().Newest(3).Select(offered), ", ")
	return problem.New(problem.Absent, "no version matches %s", want).Fix("the newest upstream are %s", newest)
}

func (s *Session) offeredVersions(ctx context.Context, name ChartName, want config.Versions) (versions, warnings []string, err error) {
	if name.Repo.OCI() {
		versions, err = s.taggedVersions(ctx, name, want)
	} else {
		versions, warnings, err = s.listedVersions(ctx, name)
	}
	return withoutTwins(versions), warnings, err
}

// withoutTwins drops v1.2.3 where there is also 1.2.3, since Atoll serves both names as one chart.
func withoutTwins(versions []string) []string {
	sorted := slices.Sorted(slices.Values(versions))
	return slices.DeleteFunc(versions, func(version string) bool {
		bare, prefixed := strings.CutPrefix(version, "v")
		_, twin := slices.BinarySearch(sorted, bare)
		return prefixed && twin
	})
}

func (s *Session) listedVersions(ctx context.Context, name ChartName) (versions, warnings []string, err error) {
	index, err := s.Index(ctx, name.Repo, name.NamedBy)
	if err != nil {
		return nil, nil, err
	}
	entries, warnings := index.Versions(name.Name)
	for _, entry := range entries {
		versions = append(versions, entry.Version)
	}
	return versions, warnings, nil
}

// taggedVersions returns the versions that an OCI repository's tags stand for.
func (s *Session) taggedVersions(ctx context.Context, name ChartName, want config.Versions) ([]string, error) {
	// Some registries serve a tag but refuse to list them, and Helm takes that.
	if exact, ok := want.Exact(); ok {
		_, err := s.Remote(name.Image(), s.via(name.NamedBy)).Resolve(ctx, naming.Tag(exact))
		if err == nil || !upstream.Gone(err) {
			return []string{exact}, err
		}
	}
	tags, err := s.Tags(ctx, name.Image(), name.NamedBy)
	if upstream.Gone(err) && path.Base(name.Repo.Path()) == name.Name {
		return nil, problem.Of(err).Fix("leave the chart's name off the end of its repository's URL")
	}
	if err != nil {
		return nil, err
	}
	var full, partial []string
	for _, tag := range tags {
		if naming.FullVersion(tag) {
			full = append(full, naming.Version(tag))
		} else {
			partial = append(partial, naming.Version(tag))
		}
	}
	// Beside full versions, tags such as "1.2" and "20240101" are other names for them.
	if len(full) == 0 {
		return partial, nil
	}
	// Helm asks for such a tag as it is written.
	if slices.Contains(partial, want.String()) && len(want.Select(full)) == 0 {
		return append(full, want.String()), nil
	}
	return full, nil
}

// SameVersion compares as Helm does, so a leading "v" and build metadata do not count.
func SameVersion(a, b string) bool {
	va, errA := semver.NewVersion(a)
	vb, errB := semver.NewVersion(b)
	return errA == nil && errB == nil && va.Equal(vb)
}
