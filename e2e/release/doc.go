// Package release tests the two promises of docs/compatibility.md.
//
// testdata/releases has a folder for each release, with the files that its binary wrote,
// and today's binary must open each whole. The lists in e2e/promised hold what else users
// may rely on.
package release
