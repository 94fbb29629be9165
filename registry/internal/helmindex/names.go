package helmindex

import (
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/atoll/atoll/config/naming"
)

const (
	// maxReadings bounds the lookups for one file.
	maxReadings = 4

	// nameEnd marks the end of the name in a file name that would else be read as another
	// chart's. No version holds it, and [naming.Segment] trims it from a name.
	nameEnd = "_"
)

// plainName matches what needs no escape, in a URL or in a file's name.
var plainName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// fileName returns the name of a listed chart's archive, whose first reading is that chart.
func fileName(name, version string) string {
	if !plainName.MatchString(name) {
		name = naming.Segment(name)
	}
	stem := name + "-" + version
	readings := Readings(stem)
	if len(readings) == 0 || readings[0].Version != version {
		stem = name + nameEnd + "-" + version
	}
	return stem + ".tgz"
}

// Reading is a chart that a file name may stand for.
type Reading struct {
	Base    string // the last segment of its repository
	Version string
}

// Readings returns the ways to split NAME-VERSION, since both parts may hold dashes. Those
// with a full version come first: k3s-2-1.0.0 is more likely k3s-2 than a prerelease of k3s.
func Readings(stem string) []Reading {
	var full, partial []Reading
	for i := strings.LastIndex(stem, nameEnd) + 1; i < len(stem) && len(full) < maxReadings; i++ {
		if stem[i] != '-' {
			continue
		}
		name := stem[:i]
		version := stem[i+1:]
		if _, err := semver.NewVersion(version); err != nil {
			continue
		}
		reading := Reading{naming.Segment(name), version}
		switch {
		case reading.Base == "":
		case strings.HasSuffix(name, nameEnd):
			return []Reading{reading}
		case naming.FullVersion(version):
			full = append(full, reading)
		default:
			partial = append(partial, reading)
		}
	}
	all := slices.Concat(full, partial)
	return all[:min(len(all), maxReadings)]
}
