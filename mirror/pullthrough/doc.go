// Package pullthrough fetches for a waiting client, and completes in the background what it began.
//
// # What a client may make Atoll fetch
//
// A name outside onDemand causes no connection. The one exception is a dependency that a stored
// pulled-through chart declares: any version of that chart may be fetched, anonymously, and nothing
// beside it (permit.go). The config outranks pull-through. A tag that it names moves only in a sync, a
// locked one is fetched by its pin, and a configured chart is never pulled through.
//
// Anyone who can pull from Atoll can read whatever its logins can. So the default list uses none, a
// pattern that the user wrote uses only the config's credentials, and another host that an index or a
// redirect names gets none.
//
// # What a client waits for
//
// For a manifest that is not stored, a client waits for that manifest alone, for a chart for all of it,
// and for a blob for its first byte. All clients of one blob share one download, which goes on if they
// leave.
//
// Once tagTTL has passed, a stored tag is checked upstream for at most 250 ms, and a tag list, an index
// or a list of referrers for at most 1 s. A check that takes longer goes on in the background, and the
// client gets the last answer or what is stored. After one that was too slow or has failed, clients do
// not wait until one succeeds. "Not found" and a missing signature are remembered for at most 15 s, and
// an outage never is.
//
// A moved tag is served as the new image at once. The stored tag follows only when that is complete for
// every platform that the old one was, and if it cannot be, the old one is served again (refresh.go). A
// removed tag stays served.
//
// # Completion
//
// A client fetches only the layers that it lacks, so the others are fetched in the background
// (complete.go). No request names a platform, so it is told from what the client reads (history.go):
//
//   - A client that reads some of an index's manifests, as a kubelet does, wants those.
//   - One that reads all of them, as ctr does, wants each platform whose layers it asks for.
//   - One that reads all and asks for no layer wants the config's platforms, or else Linux on Atoll's
//     own architecture, unless one is complete already.
//
// Every platform's manifest and config is fetched too, since ctr needs them all, but not from Docker Hub
// or a host with a quota or a pace. A completion is tried five times in about two minutes, and after
// that the next pull begins it again. Signatures are fetched only if a client or a rule asks for them.
//
// The completion of a Carvel bundle brings the images that it lists, from beside it or from within
// onDemand. Each is served beside the Carvel bundle, and gets its own name only from that name's
// upstream (carvel.go).
//
// # Charts
//
// A chart is fetched whole, checked, rewritten and served at once, with neither its dependencies nor its
// images. A name does not say whether its host is a registry or a classic repository, so for a tag that
// looks like a version the host is asked as a registry first, and then for its index.
//
// A classic repository's index lists all that its upstream does. Once that is found to be down it lists
// only what is stored, so that ranges resolve to charts that are there. A registry has no index, so for
// one only the stored charts and the declared dependencies are listed.
//
// # Plain files
//
// A file is fetched only under a pattern that the user wrote, by GET and with no query. It gets the
// host's login only under a pattern for files, since one for images or charts often reads source code
// and an API too. What the upstream's index lists as a chart is never fetched as a file (permitfile.go).
//
// A file that a sync or an import stored never changes for a client. One that the config, a source or
// the lock names is fetched only if it is pinned, and is sent only once it matches. After tagTTL clients
// get the stored file until all of a new one has come. The images that a YAML file names are not fetched
// along.
//
// # The disk reserve
//
// What does not fit above the reserve is served, but not stored (reserve.go). A blob or a file is then
// streamed to each client on its own, and a blob is still broken off if it is corrupt. Manifests,
// referrers and charts are served from memory. A moved tag is served as the new image and stays stored
// as the old one, and a changed file is served as the old one.
package pullthrough
