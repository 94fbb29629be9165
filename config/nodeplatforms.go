package config

import (
	"slices"

	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

// NodePlatforms are the platforms of the nodes that a pod may run on, each written like
// linux/arm64, windows/* or */s390x. None means any.
type NodePlatforms []string

// NodePlatformsWhere returns those that admits accepts, of all that a config can name.
// If it accepts none, nothing is known of the nodes, and the result is any.
func NodePlatformsWhere(admits func(os, architecture string) bool) NodePlatforms {
	everyArchitecture := func(os string) bool {
		return !slices.ContainsFunc(architectures, func(architecture string) bool { return !admits(os, architecture) })
	}
	everySystem := func(architecture string) bool {
		return !slices.ContainsFunc(systems, func(os string) bool { return !admits(os, architecture) })
	}
	if !slices.ContainsFunc(architectures, func(architecture string) bool { return !everySystem(architecture) }) {
		return nil
	}
	var nodes NodePlatforms
	for _, os := range systems {
		if everyArchitecture(os) {
			nodes = append(nodes, os+"/*")
			continue
		}
		for _, architecture := range architectures {
			if everySystem(architecture) {
				nodes = append(nodes, "*/"+architecture)
			} else if admits(os, architecture) {
				nodes = append(nodes, os+"/"+architecture)
			}
		}
	}
	slices.Sort(nodes)
	return slices.Compact(nodes)
}

func (n NodePlatforms) admits(os, architecture string) bool {
	return len(n) == 0 || slices.Contains(n, os+"/*") || slices.Contains(n, "*/"+architecture) || slices.Contains(n, os+"/"+architecture)
}

// Union returns the platforms that are in n or in other.
func (n NodePlatforms) Union(other NodePlatforms) NodePlatforms {
	return NodePlatformsWhere(func(os, architecture string) bool {
		return n.admits(os, architecture) || other.admits(os, architecture)
	})
}

// Excludes reports whether none of the wanted platforms is among n. An empty list wants them all.
func (n NodePlatforms) Excludes(wanted []ocispec.Platform) bool {
	return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(p ocispec.Platform) bool { return n.admits(p.OS, p.Architecture) })
}
