package chartfile

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"helm.sh/helm/v3/pkg/chart"
)

// lockDigest is the digest that Helm 3 and 4 expect in a lock of any
// apiVersion. Their code for it is internal: see HashReq in
// https://github.com/helm/helm/blob/main/internal/resolver/resolver.go
func lockDigest(declared, locked []*chart.Dependency) string {
	return digestOf([2][]*chart.Dependency{declared, locked})
}

// helm2Digest is the older form, which Helm still accepts for apiVersion v1.
func helm2Digest(declared []*chart.Dependency) string {
	return digestOf(map[string][]*chart.Dependency{"dependencies": declared})
}

func digestOf[T any](dependencies T) string {
	data, _ := json.Marshal(dependencies) // they were decoded from JSON, so they encode
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

// AliasName returns the name in a repository that is written "@name" or "alias:name".
func AliasName(repository string) (string, bool) {
	if name, ok := strings.CutPrefix(repository, "@"); ok {
		return name, true
	}
	return strings.CutPrefix(repository, "alias:")
}

func isAlias(repository string) bool {
	_, ok := AliasName(repository)
	return ok
}

// resolveAliases replaces "@name" repositories by URLs, as Helm does before it
// hashes. Helm asks the user's repository list; the lock tells what that said.
func resolveAliases(declared, locked []*chart.Dependency) []*chart.Dependency {
	resolved := slices.Clone(declared)
	for i, match := range matchLock(declared, locked) {
		if match != nil && isAlias(declared[i].Repository) {
			withURL := *declared[i]
			withURL.Repository = match.Repository
			resolved[i] = &withURL
		}
	}
	return resolved
}

// isStale reports whether a lock is out of date in a way that a new digest
// would hide: it lacks a fitting entry for a dependency, or has one too many,
// which Helm would download and install. A lock that Helm accepts is not stale,
// and one without a digest was not written by Helm.
func isStale(metadata *chart.Metadata, lock *chart.Lock) bool {
	declared := metadata.Dependencies
	locked := lock.Dependencies
	switch {
	case lock.Digest == "":
		return true
	case len(declared) == len(locked) && !slices.Contains(matchLock(declared, locked), nil):
		return false
	case metadata.APIVersion == chart.APIVersionV1 && lock.Digest == helm2Digest(declared):
		return false
	default:
		return lock.Digest != lockDigest(resolveAliases(declared, locked), locked)
	}
}

// versionMatcher returns a test of whether a locked or vendored version satisfies a
// constraint. A lock may repeat the constraint instead of naming a version.
func versionMatcher(constraint string) func(version string) bool {
	parsed, invalid := semver.NewConstraint(constraint)
	return func(version string) bool {
		if constraint == "" || version == constraint {
			return true
		}
		v, err := semver.NewVersion(version)
		return invalid == nil && err == nil && parsed.Check(v)
	}
}

// matchLock returns the lock entry of each declared dependency, or nil where
// none fits. Entries carry no alias, so a chart that is declared twice can be
// told apart only by version, repository and position.
func matchLock(declared, locked []*chart.Dependency) []*chart.Dependency {
	m := matching{owners: map[int]int{}}
	for i, d := range declared {
		m.candidates = append(m.candidates, candidates(i, d, locked))
		m.assign(i, map[int]bool{})
	}
	matches := make([]*chart.Dependency, len(declared))
	for entry, owner := range m.owners {
		matches[owner] = locked[entry]
	}
	return matches
}

// candidates lists the entries that fit a declaration, the likeliest first.
func candidates(position int, declared *chart.Dependency, locked []*chart.Dependency) []int {
	var found []int
	fits := versionMatcher(declared.Version)
	for i, entry := range locked {
		if entry != nil && entry.Name == declared.Name && fits(entry.Version) {
			found = append(found, i)
		}
	}
	doubt := func(i int) int {
		switch {
		case locked[i].Repository != declared.Repository && !isAlias(declared.Repository):
			return 2
		case i != position:
			return 1
		default:
			return 0
		}
	}
	slices.SortStableFunc(found, func(a, b int) int { return cmp.Compare(doubt(a), doubt(b)) })
	return found
}

// matching pairs declarations with lock entries, both by index.
type matching struct {
	candidates [][]int     // entries by declaration
	owners     map[int]int // declaration by entry
}

// assign gives a declaration a free entry, or else one whose owner can move to
// another: a wide range must not keep the only entry that fits a narrow one.
func (m *matching) assign(declaration int, tried map[int]bool) bool {
	for _, entry := range m.candidates[declaration] {
		if _, taken := m.owners[entry]; !taken {
			m.owners[entry] = declaration
			return true
		}
	}
	for _, entry := range m.candidates[declaration] {
		if tried[entry] {
			continue
		}
		tried[entry] = true
		if m.assign(m.owners[entry], tried) {
			m.owners[entry] = declaration
			return true
		}
	}
	return false
}
