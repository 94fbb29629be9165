// Package site stands in for the cluster that a source describes. Objects are applied to it, and a reader for each
// tool does what that tool's controller would: it looks up other objects, applies more of them, and says which
// charts and images are needed. Nothing here is safe for concurrent use.
//
// An installing object counts wherever it stands: in a source, or in what a chart renders. Cycles end. A range takes
// its newest version, as the tool would.
//
// # Lookups
//
// A reader that lacks an object waits for it, so the order of files does not matter. A reference finds the object in
// its own cluster's folder, or else in any source. Two folders that each have an installing object of one name are
// different clusters, and do not see each other's objects.
//
// # What cannot be resolved
//
// Nothing is guessed in silence. What cannot be worked out is listed as unresolved, with its file, line and remedy,
// and the rest is still read.
//
// A value that cannot be had, such as one that SOPS has encrypted, gets a placeholder: see [Unknown]. That is
// unresolved only if it reaches the name of a chart, an image or a file. Messages show it as ${NAME}. The source's
// vars give the value, and outrank what the source says.
//
// The source's skip leaves out files and folders, counted from the root or from the source's path. It also leaves
// out objects, as KIND/NAME, and the templates of a chart. What it leaves out can still be referred to, and is
// counted as excused.
//
// # Remote content
//
// A file that a source names by URL is a plain file, which is stored and served. A URL at Atoll means the same file
// as its upstream's. The following may hold secrets, so they are served only if the config lists them under files,
// or the source names them by Atoll's address:
//
//   - a values file, and the input of a kustomize generator
//   - a URL with a login or a query
//   - a file that has a Secret, on a host for which the config has a login
//
// A sync reads those all the same, as it does other Git repositories, and warns that the site must reach them. No
// bundle holds them. Submodules are not fetched, so one that could hold something is unresolved. An OCI artifact of
// manifests is read and mirrored.
//
// A YAML file under files is searched as manifests are. Nothing says that the site applies it as it is, so a
// template, a broken document or a reference that leads nowhere is only a warning there.
//
// # Limits
//
//	objects in one reading of all sources       200,000
//	releases in one reading of all sources      20,000
//	a chain of things that install one another  32
//	what YAML aliases add to a document         4 MiB
package site
