// Package search finds what a source's folder holds, and has each thing read once by its own tool.
//
// The whole folder is searched, less hidden folders and node_modules. Files of no known kind are passed over, as are
// Jinja templates and broken YAML that cannot name a chart or an image.
//
// A base, a patch, a chart or a folder that something else uses is read through that, and alone only if nothing
// does. So the top of a repository stands for all its clusters, and a cluster's folder for that one. [Stage] gives
// the order that makes this work.
//
// A copy with no Git remote is taken, with a warning, for the repository of which it has most of the paths that its
// Applications name, and at least two.
package search
