// Package setup writes the config that leads each kind of client to Atoll.
//
// A [Site] describes an Atoll, and comes from its config or from its /api/v1/setup. [Render]
// turns that into a [Result] for one [Target], and touches no file. No password is ever a part
// of a result: its commands read ATOLL_USERNAME and ATOLL_PASSWORD.
//
// [Result.Write] puts the files into a folder that may hold the user's own:
//
//   - Atoll's entries go ahead of the user's, which stay, with their comments.
//   - Before a file that holds anything of the user's changes, it is copied to FILE.N.bak. Its
//     mode, its owner, its line ends and any link to it stay.
//   - If one file cannot be parsed, none is changed.
//   - The file .atoll-setup-TARGET records what was generated, as JSON with a format and each
//     file's content by its path. By that a later run takes out what is no longer needed.
//
// A resource of another tool's is changed only by a [Patch], and never by a manifest.
//
// # What is tested
//
// The tests run containerd, dockerd 20.10, skopeo, Helm, Flux, Argo CD and CoreDNS on the output.
// These are the gaps:
//
//   - The settings for k3s, RKE2, kubespray and Sveltos follow their source. skopeo stands in for Podman and CRI-O.
//   - Docker's containerd store and the key proxies follow the source of Docker 29, and ctr pulls by the same files.
//     Nothing is run on Docker Desktop or macOS.
//   - Flux is not run with image-reflector-controller, plain HTTP, keyless signatures or Notation.
//   - Argo CD is not run from its Helm chart, or with an IP address for Atoll. Neither it nor Flux is run by DNS.
//   - CoreDNS has a stand-in for the record of Atoll's Service. Its patch goes to a real API server, but not to k3s
//     or AKS.
//   - Of the files for a registry that was filled, only those for containerd and skopeo are tried.
package setup
