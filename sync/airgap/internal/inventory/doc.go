// Package inventory writes and reads the file in which an offline Atoll says what it holds and what it lacks. This
// comment specifies that format.
//
// A person clears the file for leaving the site. So it is plain lines with no times, client addresses or content,
// and any line but the first may be removed. The next bundle is then only larger, or lacks that miss.
//
//	atoll-inventory 1
//
//	wanted index charts.example/other
//	wanted manifest docker.io/library/nginx:1.27
//	wanted tags ghcr.io/myorg/charts/web
//
//	chart charts.example/stable/shop:1.0.0 sha256:… 3f6c1d0e9a4b7c21
//	image registry.example/shop:1 sha256:… 90b1a3c55e07d2f8
//
//	blob sha256:…
//
// The first line gives the format's version. That is 2 if any line is about a plain file. Otherwise it is 1, so that
// release 0.1.0 can read the file.
//
// Blank lines and lines that begin with # are skipped. Line ends may be CRLF, and the file may have a byte order
// mark. Lines are written sorted within their group, and read in any order. A line of any other kind is an error.
//
// # Misses
//
// These lines say what a client asked for and did not get:
//
//	wanted manifest REPO:TAG     an image or a chart
//	wanted manifest REPO@DIGEST  the same, by digest
//	wanted tags REPO             the tags of a repository that is not there, as Helm asks to choose a version
//	wanted index PATH            the index.yaml of a path that has no charts
//	wanted file HOST/PATH        a plain file
//
// # Content
//
// These lines say what is stored:
//
//	chart NAME DIGEST STATE  a chart that is served
//	image NAME DIGEST STATE  an image or a signature that is served
//	file URL DIGEST STATE    a plain file that is served
//	blob DIGEST              a blob or a manifest that is in storage, at the size that a stored manifest gives it
//
// NAME is REPO:TAG, or REPO if it has no tag. DIGEST is that of the manifest, also for a plain file. STATE is the
// first 16 hex digits of a SHA-256 over the digests of the stored parts and over a chart's record. It tells apart
// two stores that have the same digest with other platforms or other needs.
//
// # Deltas
//
// A delta lists every name under "manifests" in its record, and holds only the bytes that the inventory does not
// list. A name is also under "assumes" if its tags, digest and state are those of the inventory, and all its blobs
// are listed.
//
// # Limits
//
//	the file  128 MiB, or about 1,600,000 blobs
//	a line    4 KiB
//	misses    1,000
package inventory
