package config

import (
	"fmt"
	"math"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
)

// GC holds the settings of the garbage collector.
type GC struct {
	Schedule Schedule

	// Grace is how long nothing is taken after it was written or used.
	Grace time.Duration

	// UnusedFor and MaxSize evict mirrored content. Zero turns each off.
	UnusedFor time.Duration
	MaxSize   int64

	// Keep gives up old versions and untagged manifests, however they came.
	Keep []KeepRule
}

func defaultGC() GC { return GC{Schedule: every(24 * time.Hour), Grace: time.Hour} }

func (gc *GC) decode(v value) error {
	return fields{
		"schedule":  scalar(&gc.Schedule, parseSchedule),
		"grace":     scalar(&gc.Grace, ParseDuration),
		"unusedFor": scalar(&gc.UnusedFor, ParseDuration),
		"maxSize":   scalar(&gc.MaxSize, parseSize),
		"keep":      list(gc.keepRule),
	}.decode(v)
}

// parseSize wants a unit and no comma: "200" could mean gigabytes, and "1,5GB" is 15 GB to the library.
func parseSize(s string) (int64, error) {
	size, err := humanize.ParseBytes(s)
	if err != nil || size > math.MaxInt64 || strings.Contains(s, ",") || size > 0 && !strings.ContainsFunc(s, unicode.IsLetter) {
		return 0, fmt.Errorf("%q is not a size; write it with a unit, like 200GB or 1.5TiB", s)
	}
	return int64(size), nil
}
