// Package source reads the files that describe a site, as Flux, Argo CD, kustomize, helmfile and Compose would, and
// says which charts and images they name and where.
//
// A chart may install others, so a [Reading] goes in rounds. The caller renders the releases that were found, gives
// each what it rendered, and asks for more until there is none.
//
// Under internal, each tool has a package whose doc comment says what is read of that tool, what is not, and within
// which limits. Package search finds what a folder holds, package site stands in for the cluster, and package tree
// is the only way to a file.
//
// # Kinds of source
//
//   - A folder with a kustomization is built.
//   - Of a chart's folder or archive, the dependencies and images are stored. The chart itself is not served.
//   - Any other folder is searched.
//   - A file, standard input, or the output of a command is read as Kubernetes objects, a helmfile, a Compose file
//     or a recording.
//   - A Git repository is fetched by each sync, and read as a folder.
//
// A command runs at each reading, so also for verify, export and gc. It may take 10 minutes and print 16 MiB.
// Messages show neither its arguments nor its stderr, which may hold secrets.
//
// # The root
//
// The paths of Flux and Argo CD start at the entry's root, or else at the top of the Git checkout. A Git URL that is
// one of the checkout's remotes, and Flux's flux-system source, mean the checkout as it is on disk.
//
// In a copy with no .git, a source may read the config's folder if it lies in that, and otherwise only its own.
// Paths then start at the folder in between from which most of them lead somewhere.
//
// # Safety
//
// A source is data. No plugin, no hook and no template function that reaches the machine is run. No file outside the
// root is read, by any name or link, and neither are Atoll's config and data folder. Values from Secrets are used
// for renders, and only the names of images leave those.
//
// Hosts that the user's own files name may be private, as the config's may. A name that comes from remote content
// carries that content's host as NamedBy, which limits where it may lead.
package source
