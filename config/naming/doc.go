// Package naming holds Atoll's one naming rule: the name of mirrored content is
// its upstream's address, spelled so that OCI accepts it.
//
// A scheme, a query, a login and a default port are no part of a name. Any other port is joined
// with "_", so git.corp:8443 is git.corp_8443. All of Docker Hub's hosts are docker.io. An IPv6
// address is written in full, with dots for its colons. Each segment of a path is mapped by
// [Segment], so /~me/My Charts is /me/my-charts.
//
// A first segment that holds a dot, or that the config names as a host, belongs to that upstream,
// whether or not anything is mirrored from it. All other names are local. The first segments v2,
// api, ui and original are reserved. A tag spells the "+" of a version as "_".
package naming
