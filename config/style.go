package config

import "slices"

// Style is the form in which a chart's dependencies point at Atoll.
type Style string

// The values of the rewrite key.
const (
	StyleOCI     Style = "oci"
	StyleClassic Style = "classic"
	StyleNone    Style = "none"
)

// Target returns what rewritten dependency URLs begin with for clients of address,
// or "" if they are left alone.
func (s Style) Target(address Address) string {
	switch s {
	case StyleOCI:
		return "oci://" + address.Host
	case StyleClassic:
		return address.String()
	default:
		return ""
	}
}

// Targets returns [Config.TargetsOf] the top-level style.
func (c *Config) Targets() []string { return c.TargetsOf(c.Rewrite) }

// TargetsOf returns the [Style.Target] of every address, each once.
func (c *Config) TargetsOf(style Style) []string {
	var targets []string
	for _, address := range c.Addresses {
		if target := style.Target(address); target != "" && !slices.Contains(targets, target) {
			targets = append(targets, target)
		}
	}
	return targets
}
