// Package rewrite points the URLs in a user's own files at Atoll, in place.
//
// Each tool says which values in its files are links to elsewhere. All else is shared: the search, what a link
// becomes, and an edit that changes nothing but the link.
//
// Comments, quoting, order, encoding, line ends and file modes stay. A file with nothing to change is not written,
// and a second run changes nothing. If one file cannot be written, none is.
//
// # What changes
//
//   - In a chart's folder, the repositories of its dependencies and the digest of its lock. Archives stay, and so do
//     file:// dependencies outside the folder.
//   - For Flux, the URL of a HelmRepository or an OCIRepository, also in a ResourceSet.
//   - For Argo CD, an Application's sources, and an ApplicationSet's templates with the list elements and values
//     that are a whole repoURL. Also repository and repo-creds Secrets of the type helm or oci, and a project's
//     sourceRepos.
//   - For kustomize, helmCharts and the remote files that a build loads.
//   - For helmfile, repositories and the charts that are named by URL.
//
// So do these URLs in patches, and in a chart's templates or a .gotmpl file where they are written out. Each URL
// keeps its kind: classic, oci:// or with no scheme. Git URLs never change. Images keep their names, since the
// nodes' mirrors serve them. URLs in a chart's values, and those of k3s, k0s, Sveltos and k0rdent, stay with no
// warning.
//
// # Pins
//
// Digests and signatures hold only for the upstream's own bytes, so a link goes under original/ if anything checks
// one:
//
//   - For Flux, a digest or verify on the source, or verify on a HelmRelease or a HelmChart that names it.
//   - For Argo CD, a digest in targetRevision. It finds a Secret and a permission by URL, so all that one of those
//     covers goes there together.
//   - For helmfile, a digest or verify.
//
// A pin in one overlay counts for all, and none is taken back.
//
// # What stays, with a warning
//
//   - A URL with a variable or a template.
//   - A URL in a file that SOPS has encrypted, since any edit would break the file's MAC.
//   - The URL of the OCIRepository flux-system. That is the site's own repository, which a sync does not store.
//   - A URL that may be Git's or may have charts, as in sourceRepos, until the config names it under aliases or
//     charts.
//   - A Git base, since Atoll serves no Git.
//   - A URL that may be a Git base or a file, until the config lists it under files.
//   - A file's URL with a query, and that of values or of a generator's input, which may hold secrets, until the
//     config lists it under files.
//   - A file that cannot be read, has over 8 MiB, or is a link out of the folder. Only where the folder is itself a
//     chart are that chart's links followed.
//
// The folders .git and node_modules, and symbolic links to folders, are not searched.
//
// # What changes, with a warning
//
//   - A registry's URL at an address with plain HTTP. Flux then needs insecure, Argo CD insecureOCIForceHttp, and
//     helmfile plainHttp. kustomize needs HTTPS.
//   - A URL that had a login, or has a secretRef, a provider or the like. That was meant for the upstream.
//   - A URL of kustomize that is not oci://, if a pull needs a login, since kustomize sends none.
//   - A URL whose form at Atoll no longer tells its upstream: one with http://, a query or a host with no dot, or an
//     oci:// one with capitals. The config must then name that upstream, for a sync to read the rewritten files as a
//     source.
package rewrite
