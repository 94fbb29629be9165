package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/naming"
)

// ChartVersion is what tells one version of a chart from the others.
type ChartVersion struct {
	Version           string
	Manifest, Archive digest.Digest
}

// DigestIn returns the one that an entry's digest is compared with. As for Helm, that is the
// manifest's in a registry, and the archive's in a classic repository.
func (v ChartVersion) DigestIn(repo naming.ChartRepo) digest.Digest {
	if repo.OCI() {
		return v.Manifest
	}
	return v.Archive
}

// Allows reports whether version is within the entry's versions, be it the newest there or not.
func (c Chart) Allows(version string) bool {
	unlimited := c.Versions.String() == Versions{}.String()
	return unlimited || len(c.Versions.Select([]string{version})) > 0
}

// Pins reports whether the entry's digest and versions name v.
func (c Chart) Pins(v ChartVersion) bool {
	return c.Digest != "" && c.Digest == v.DigestIn(c.Repo) && c.Allows(v.Version)
}

// Names reports whether the entry's versions are this one alone.
func (c Chart) Names(version string) bool {
	exact, ok := c.Versions.Exact()
	return ok && strings.TrimPrefix(exact, "v") == strings.TrimPrefix(version, "v")
}

// OwnStyle returns the style that the entry gives its chart, or "" if the top-level key decides.
// Rewriting changes a digest, so a pinned chart is left alone unless the entry says otherwise.
func (c Chart) OwnStyle() Style {
	if c.Digest != "" {
		return cmp.Or(c.Rewrite, StyleNone)
	}
	return c.Rewrite
}

// EntryFor returns the entry that decides how v, in the repository repo of the store, is rewritten, if any covers it.
// One with the chart's own name outranks a glob.
func (c *Config) EntryFor(repo string, v ChartVersion) (Chart, bool) {
	var entries []Chart
	for i := range c.Charts {
		if c.Charts[i].stored == repo {
			entries = append(entries, c.Charts[i])
		}
	}
	if entry, ok := DecidingEntry(entries, v); ok {
		return entry, true
	}
	return DecidingEntry(c.globsFor(repo), v)
}

// DecidingEntry is [Config.EntryFor] among entries of one repository.
func DecidingEntry(entries []Chart, v ChartVersion) (Chart, bool) {
	unpinned := func(c Chart) bool { return c.Digest == "" && c.Allows(v.Version) }
	for _, decides := range []func(Chart) bool{
		func(c Chart) bool { return c.Pins(v) },
		func(c Chart) bool { return c.Rewrite != "" && c.Names(v.Version) && unpinned(c) },
		func(c Chart) bool { return c.Rewrite != "" && unpinned(c) },
		unpinned,
	} {
		if i := slices.IndexFunc(entries, decides); i >= 0 {
			return entries[i], true
		}
	}
	return Chart{}, false
}

// RewriteOf returns the style of a chart in the repository repo of the store. recorded is what
// an entry last said of it, which may have been on the other side of an air gap.
func (c *Config) RewriteOf(repo string, v ChartVersion, recorded Style) Style {
	if recorded == "" && !c.hasOwnStyle(repo) {
		return c.Rewrite // an index asks for each of its versions, and finding the entry parses that
	}
	if entry, ok := c.EntryFor(repo, v); ok {
		return cmp.Or(entry.OwnStyle(), c.Rewrite)
	}
	return cmp.Or(recorded, c.Rewrite)
}

// hasOwnStyle reports whether an entry gives some version in repo a style of its own.
func (c *Config) hasOwnStyle(repo string) bool {
	byName := func(entry Chart) bool { return entry.stored == repo && entry.OwnStyle() != "" }
	byGlob := func(glob Chart) bool {
		if glob.OwnStyle() == "" {
			return false
		}
		_, matches := glob.MatchesStored(repo)
		return matches
	}
	return slices.ContainsFunc(c.Charts, byName) || slices.ContainsFunc(c.ChartGlobs, byGlob)
}

// parseChartDigest also takes the bare form that an index.yaml has.
func parseChartDigest(s string) (digest.Digest, error) {
	d := digest.Digest(strings.ToLower(strings.TrimPrefix(s, "@")))
	if !strings.Contains(s, ":") {
		d = digest.NewDigestFromEncoded(digest.SHA256, d.String())
	}
	if d.Validate() != nil {
		return "", fmt.Errorf("%q is not a digest; write sha256: and all 64 digits, as helm pull prints it or index.yaml lists it", s)
	}
	return d, nil
}

func parseChartVersions(s string) (Versions, error) {
	if err := checkNoDigest(s); err != nil {
		return Versions{}, err
	}
	return ParseVersions(s)
}

// checkNoDigest points at the key for what Helm and helmfile write behind a name or a version.
func checkNoDigest(s string) error {
	if _, pin, ok := strings.Cut(s, "@sha256:"); ok {
		return fmt.Errorf("%q has a digest; move that to a key of its own, as digest: sha256:%s", s, pin)
	}
	return nil
}

// checkPin refuses an entry that contradicts itself or one of the earlier entries.
func (c Chart) checkPin(latest int, earlier []Chart) error {
	if c.Digest != "" && latest > 1 {
		return errors.New("digest pins one version, but latest asks for more; remove one of them")
	}
	exact, _ := c.Versions.Exact()
	for _, other := range earlier {
		bothPin := c.Digest != "" && other.Digest != ""
		sameChart := other.Names(exact) || c.Digest == other.Digest && (bothPin || c.Versions.String() == other.Versions.String())
		switch {
		case c.stored != other.stored || !sameChart:
		case bothPin && c.Digest != other.Digest:
			return fmt.Errorf("line %d pins this version to another digest, and Atoll serves one chart for each version; keep one of them", other.Position.Line)
		case c.OwnStyle() != "" && other.OwnStyle() != "" && c.OwnStyle() != other.OwnStyle():
			return fmt.Errorf("this entry means rewrite: %s, but line %d means rewrite: %s for the same chart; give both the same rewrite", c.OwnStyle(), other.Position.Line, other.OwnStyle())
		}
	}
	return nil
}
