package config

import (
	"cmp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// CompareVersions orders a chart's versions, newest first. It follows Helm, since a client must
// find what it would pick upstream. Where Helm sees no difference, the higher build comes first,
// and then 1.2.0 before v1.2.0 and 1.2. To Helm, rc9 is newer than rc10, unlike rc.9 and rc.10.
func CompareVersions(a, b *semver.Version) int {
	if order := b.Compare(a); order != 0 {
		return order
	}
	return cmp.Or(
		compareNaturally(b.Metadata(), a.Metadata()),
		cmp.Compare(strings.Count(b.Original(), "."), strings.Count(a.Original(), ".")),
		cmp.Compare(a.Original(), b.Original()),
	)
}

// compareNaturally compares texts with each run of digits as a number, so r9 is less than r10.
func compareNaturally(a, b string) int {
	for a != "" && b != "" {
		x := leadingDigits(a)
		y := leadingDigits(b)
		order := compareNumbers(x, y)
		if x == "" || y == "" {
			x = a[:1]
			y = b[:1]
			order = cmp.Compare(x, y)
		}
		if order != 0 {
			return order
		}
		a = a[len(x):]
		b = b[len(y):]
	}
	return cmp.Compare(len(a), len(b))
}

const digits = "0123456789"

func leadingDigits(s string) string {
	return strings.TrimSuffix(s, strings.TrimLeft(s, digits))
}

// compareNumbers takes digits, since a timestamp or a hash may not fit an integer.
func compareNumbers(a, b string) int {
	a = strings.TrimLeft(a, "0")
	b = strings.TrimLeft(b, "0")
	return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
}
