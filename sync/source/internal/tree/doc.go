// Package tree is all that a source can see of files: one folder, and nothing outside it, by any name or link.
//
// One reading of all sources may open 1,000,000 files and read 1 GiB, where a file counts each time that it is
// opened. Folders may be 64 deep, and a text may have 16 MiB.
package tree
