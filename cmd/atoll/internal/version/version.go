// Package version says which Atoll this is.
package version

import (
	"regexp"
	"runtime/debug"
	"strings"
)

// release is the one source of the version, since a copy of the code may have no git tags.
// The Makefile reads this line, and has the linker replace the value for make dist VERSION=….
var release = "0.2.0"

// pseudoVersion is how the go command names a commit that has no tag.
var pseudoVersion = regexp.MustCompile(`\d{14}-([0-9a-f]{12})(\+dirty)?$`)

// String returns the version, such as 0.2.0. Where the go command recorded that it built an
// untagged commit, it is like 0.2.0+1a2b3c4d5e6f.
func String() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		return describe(info.Main.Version)
	}
	return release
}

func describe(module string) string {
	if commit := pseudoVersion.FindStringSubmatch(module); commit != nil {
		return release + "+" + commit[1] + strings.Replace(commit[2], "+", ".", 1)
	}
	if tag, ok := strings.CutPrefix(module, "v"); ok {
		return tag
	}
	return release
}
