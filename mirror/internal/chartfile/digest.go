package chartfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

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
	declared, locked := metadata.Dependencies, lock.Dependencies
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
