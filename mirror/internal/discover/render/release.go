package render

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
)

// What `helm template` renders for.
const (
	DefaultName      = "release-name"
	DefaultNamespace = "default"
)

// OtherNamespace stands for every namespace that a chart does not know by name.
const OtherNamespace = "other-namespace"

// Release is one revision of a chart's release. The first is the install.
type Release struct {
	Name, Namespace string
	Revision        int
}

// IsUpgrade reports whether the release follows another.
func (r Release) IsUpgrade() bool { return r.Revision > 1 }

func (r Release) object() map[string]any {
	return map[string]any{
		"Name":      r.Name,
		"Namespace": r.Namespace,
		"Revision":  r.Revision,
		"IsInstall": !r.IsUpgrade(),
		"IsUpgrade": r.IsUpgrade(),
		"Service":   "Helm",
	}
}

var revisionOrder = regexp.MustCompile(`\b[gl][te] [^{}]*\.Revision\b|\.Revision\b[^{}]*\| *[gl][te] `)

// Upgrades returns the revisions after the first that the chart may be able to tell apart.
func (c *Chart) Upgrades() []int { return c.upgrades }

func (c *Chart) findUpgrades() []int {
	const first, late = 2, 100
	switch {
	case c.matches(".Revision", revisionOrder):
		return []int{first, late}
	case c.mentions("IsUpgrade", "IsInstall", ".Revision", `.Release "Revision"`):
		return []int{first}
	default:
		return nil
	}
}

// Namespaces returns those that the renders so far have shown the chart to tell apart.
// The list only grows at its end. A chart that refused the default may have told it by any means.
func (c *Chart) Namespaces(refused bool) []string {
	suspect := refused && c.mentions("Namespace")
	if !suspect && !c.Compared(DefaultNamespace) {
		return []string{DefaultNamespace}
	}
	// Much else is called "default", so only the render in another namespace shows what that is compared with.
	return withValid([]string{DefaultNamespace, OtherNamespace}, c.compared[OtherNamespace], config.ParseNamespace)
}

// Names returns the names that the renders so far suggest for a release whose default name is refused.
func (c *Chart) Names() []string {
	if !c.Compared(DefaultName) {
		return nil
	}
	candidates := append(slices.Clone(c.compared[DefaultName]), c.root.Name())
	return withValid([]string{DefaultName}, candidates, config.ParseRelease)[1:]
}

// Compared reports whether a render with this namespace or name has compared it with anything.
func (c *Chart) Compared(name string) bool { return len(c.compared[name]) > 0 }

func withValid(names, candidates []string, parse func(string) (string, error)) []string {
	for _, candidate := range candidates {
		_, err := parse(candidate)
		if err == nil && !slices.Contains(names, candidate) {
			names = append(names, candidate)
		}
	}
	return names
}

func (c *Chart) noteComparison(release Release, function string, a, b any) {
	for _, name := range []string{release.Namespace, release.Name} {
		if name == release.Name && function == "contains" {
			continue // as the helper that `helm create` writes does, only to shorten names
		}
		switch name {
		case a:
			c.noteCompared(name, namesIn(function, b))
		case b:
			c.noteCompared(name, namesIn(function, a))
		}
	}
}

// maxCompared bounds what a loop of comparisons can fill.
const maxCompared = 100

func (c *Chart) noteCompared(name string, others []string) {
	for _, other := range others {
		if len(c.compared[name]) < maxCompared && !slices.Contains(c.compared[name], other) {
			c.compared[name] = append(c.compared[name], other)
		}
	}
}

// namesIn returns names for which a comparison with operand may hold.
func namesIn(function string, operand any) (names []string) {
	switch operand := operand.(type) {
	case string:
		if function == "eq" {
			return []string{operand}
		}
		if strings.HasPrefix(operand, "-") {
			return []string{"kube-system", "kube" + operand}
		}
		// It is a part of a name or a pattern, and as a rule one of a namespace for the system.
		return []string{operand, strings.TrimSuffix(operand, "-") + "-system", "kube-system"}
	case []string:
		return operand
	case []any:
		for _, item := range operand {
			names = append(names, namesIn("eq", item)...)
		}
	case map[string]any:
		return slices.Sorted(maps.Keys(operand))
	}
	return names
}
