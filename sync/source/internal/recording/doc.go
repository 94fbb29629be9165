// Package recording reads the files that atoll record writes. Package record describes them.
//
// A recording's images are needed as a pod's are. Its paths start at its own folder. It chooses no versions, so
// clients may still pull other versions of its charts through, and an upgrade can be rehearsed.
//
// A file that a person writes may leave out the key "recording". In a searched folder it then counts only if it has
// no mistake and no "values" in its name, since a chart's values may have the same keys.
//
// Anyone who may pull can get a name into a file that Atoll wrote. So a host in a file that has the key may be
// private only if the config lists it.
package recording
