package setup

import (
	"strconv"
	"strings"
)

// DropIn returns a file for systemd that sets variables of a service. Each is like NAME=VALUE.
func DropIn(variables ...string) string {
	lines := []string{"[Service]"}
	for _, variable := range variables {
		// systemd reads C's escapes, and takes % for the start of a specifier.
		lines = append(lines, "Environment="+strings.ReplaceAll(strconv.Quote(variable), "%", "%%"))
	}
	return strings.Join(lines, "\n") + "\n"
}

// BothCases returns a proxy's variable under each of its names, since programs differ in which they read.
func BothCases(name, value string) []string {
	return []string{name + "=" + value, strings.ToLower(name) + "=" + value}
}
