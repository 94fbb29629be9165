package render

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// maxRetries bounds the runs that a chart gets for trying placeholders.
const maxRetries = 24

// unknownValues stand in for those that only the cluster has.
type unknownValues struct {
	vars      map[string]string
	keys      []string // that have a placeholder
	retries   int
	unfixable map[string]bool // the errors that no placeholder has fixed
	latest    *missingError   // that a placeholder has fixed
	ignored   *missingError   // set once the chart is rendered past its failures
}

// runWithPlaceholders gives each value that the templates miss a placeholder, as far as its key can be told.
func (c *Chart) runWithPlaceholders(in engine.Input) ([]File, error) {
	files, err := c.runOnce(in)
	for {
		missing, ok := errors.AsType[*missingError](err)
		if !ok || c.unknown.unfixable[missing.message] {
			return files, err
		}
		files, err = c.tryPlaceholders(in, missing)
	}
}

// tryPlaceholders keeps the first choice of placeholders that gets a run past a failure, and returns that run.
func (c *Chart) tryPlaceholders(in engine.Input, missing *missingError) ([]File, error) {
	u := c.unknown
	before := u.keys
	for _, keys := range choices(c.blank(missing.keys)) {
		if u.retries == maxRetries {
			break
		}
		u.retries++
		u.keys = slices.Concat(before, keys)
		files, err := c.runOnce(in)
		if err == nil || err.Error() != missing.message {
			u.latest = missing
			return files, err
		}
		u.keys = before
	}
	u.unfixable[missing.message] = true
	return nil, missing
}

// choices has each key alone and then all, since a needless placeholder may spoil an image's name.
func choices(keys []string) [][]string {
	all := slices.Collect(slices.Chunk(keys, 1))
	if len(keys) > 1 {
		all = append(all, keys)
	}
	return all
}

// blank returns the keys that have no value.
func (c *Chart) blank(keys []string) []string {
	values, _ := c.coalesced() // the run has had them
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !isBlank(values, key) })
}

// areGiven reports whether there are keys, and the user has given each a value.
func (c *Chart) areGiven(keys []string) bool {
	return len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return isBlank(c.values, key) })
}

func isBlank(values map[string]any, key string) bool {
	first, rest, nested := strings.Cut(key, ".")
	if section, ok := values[first].(map[string]any); ok && nested {
		return isBlank(section, rest)
	}
	return values[first] == nil || values[first] == ""
}

// placeholders returns the keys that have one.
func (u *unknownValues) placeholders() []string {
	if u == nil {
		return nil
	}
	return u.keys
}

// addTo returns values with the placeholders, and does not alter them.
func (u *unknownValues) addTo(values map[string]any) map[string]any {
	if u == nil {
		return values
	}
	for _, key := range u.keys {
		values = withValue(values, key, u.valueOf(key))
	}
	return values
}

func (u *unknownValues) valueOf(key string) string {
	placeholder := given.Unknown(key)
	for _, name := range slices.Sorted(maps.Keys(u.vars)) {
		if given.Unknown(name) == placeholder {
			return u.vars[name]
		}
	}
	return placeholder
}

func withValue(values map[string]any, key, value string) map[string]any {
	changed := map[string]any{}
	maps.Copy(changed, values)
	if first, rest, nested := strings.Cut(key, "."); nested {
		section, _ := values[first].(map[string]any)
		changed[first] = withValue(section, rest, value)
	} else {
		changed[key] = value
	}
	return changed
}

// Assumed returns a warning of what has stood in for missing values, or "".
func (c *Chart) Assumed() string {
	if c.unknown == nil {
		return ""
	}
	var missed []string
	for _, key := range c.unknown.keys {
		if c.unknown.valueOf(key) == given.Unknown(key) {
			missed = append(missed, c.given.Hide(key))
		}
	}
	slices.Sort(missed)
	if c.unknown.ignored != nil {
		missed = append(missed, "what it misses at "+c.unknown.ignored.fault)
	}
	if len(missed) == 0 {
		return ""
	}
	return "it is rendered with a placeholder for " + strings.Join(missed, ", ") +
		"; if the real values turn on other images, list those under `images`"
}
