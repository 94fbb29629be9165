// Package helmindex renders and serves index.yaml.
//
// The same charts give the same bytes, since Flux takes the digest of an index for its revision.
// Every entry is written so that Helm 3 and Helm 4 read it back unchanged, whatever its keys and
// text. Only what would make Helm refuse the index or the chart is left out.
package helmindex
