// Package repoindex reads an upstream chart repository's index.yaml, as leniently as it can: a bad entry
// costs only itself.
//
// A YAML tree takes ten times the memory of its text, and indexes reach 100 MB. So [Parse] only cuts the
// text into pieces, one for each entry, and keeps them compressed. A chart's pieces are decoded when it
// is first asked for. The cutting is done here because the YAML libraries read no less than a whole
// document.
//
// Unknown and mistyped fields are left out. An entry is skipped with a warning if it is not valid YAML,
// has no valid version or no URL, repeats a version, or has more than 2 MiB.
//
// An index may have 256 MiB, and 2,000,000 charts and entries. Its YAML outside of block lists, which in
// flow style is all of it, may have 2 MiB. Aliases may add 2 MiB to an entry, and 256 MiB in all. An
// index past 2 MiB or with a syntax error is read piece by piece: there aliases may double an entry, and
// one to an anchor outside it reads as null.
package repoindex
