package render

import (
	"cmp"
	"errors"
	"regexp"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/mirror/internal/discover/engine"
	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// ContinuePast reports whether a render's refusal may be for a value that only the cluster has. If so, the
// renders that follow go on past failures.
func (c *Chart) ContinuePast(refusal error) bool {
	if c.unknown == nil {
		return false
	}
	missing, _ := errors.AsType[*missingError](refusal)
	missing = cmp.Or(missing, c.unknown.latest) // a placeholder may be of the wrong type
	if missing == nil || missing.rejects {
		return false
	}
	c.unknown.ignored = missing
	return true
}

// runPastFailures fails only if it has left out a part of a template that may matter.
func (c *Chart) runPastFailures(in engine.Input) ([]File, error) {
	in.Lenient = true
	in.Unknown = given.Unknown("missing value")
	files, err := c.runOnce(in)
	for i, file := range files {
		if !file.Incomplete {
			continue
		}
		failure := c.explain(cmp.Or(file.Err, file.Skipped))
		if errors.Is(failure, ErrLimit) || !isNotes(file) && mayNeedImages(c.templates.Source(file.Name)) {
			return nil, failure
		}
		files[i].Err = nil
	}
	return files, err
}

var (
	kindLine       = regexp.MustCompile(`(?m)^kind: *["']?(\w*)`)
	apiVersionLine = regexp.MustCompile(`(?m)^[ -]*apiVersion: *["']?([\w./-]+)`)
	anyKindLine    = regexp.MustCompile(`(?m)^[ -]*kind: *["']?(\w+)`)
	podWords       = regexp.MustCompile(`(?i)containers|image|(?m:^kind: *["']?(Pod|Deployment|\w+Set|ReplicationController|\w*Job|\w*List)\b)`)
)

// mayNeedImages reports whether a template could write a pod or an installer. One that does not spell its kinds could.
func mayNeedImages(source string) bool {
	kinds := captures(kindLine, source)
	if len(kinds) == 0 || slices.Contains(kinds, "") || podWords.MatchString(source) {
		return true
	}
	for _, apiVersion := range captures(apiVersionLine, source) {
		installs := func(kind string) bool { return config.IsInstaller(apiVersion, kind) || kind == "ClusterConfig" }
		if slices.ContainsFunc(captures(anyKindLine, source), installs) {
			return true
		}
	}
	return false
}

func captures(pattern *regexp.Regexp, text string) (all []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	slices.Sort(all)
	return slices.Compact(all)
}
