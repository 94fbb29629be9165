// Package sync decides what to mirror and when, and proves that it is stored.
//
// A sync, a dry run and a lock are each one pass, which walks the graph from the config over the upstreams. A
// verification walks it over the store. Both judge what they cannot have by graph.Judge. Package internal/selection
// turns the config into the roots of those walks, and specifies the lock file.
//
// # A sync
//
// One failure does not stop the rest. Each is reported with what needs it. A sync only adds: what the config no
// longer selects stays until retention takes it.
//
// A new version of a chart is served only once its dependencies, its images and the charts that it installs are
// stored. Releases of one chart share it, so it waits for the images of all of them. The new content of a YAML file
// waits likewise for what it names. Whatever fails, what was served stays served.
//
// A dry run downloads chart archives, manifests and image configs, but no layers, and stores nothing. A lock does
// the same, and also reads new plain files for their sums.
//
// # The schedule
//
// A daemon syncs at its start, on the config's schedule, when asked, and once a file that a source has read has
// changed. After a failure it syncs again with the pauses of internal/retry.
//
// Syncs take turns. But if one has run for 10 seconds and is waiting for an upstream, a sync that falls due runs
// beside it, for all the other hosts. What that stores is served at once and logged, and its report is not kept. A
// host that it leaves out gets its turn once it is free. [Scheduler.Sync] still waits for its own turn, so that its
// report covers all hosts. At most 16 syncs run at once.
//
// The scrub rehashes all content in the background. It begins a minute after the daemon's first start, and goes on
// across restarts. After a pass it pauses 100 times as long as the pass takes, from a minute to a week, and on a
// bucket for 30 days. Whatever any read finds damaged is fetched again.
//
// # A diff
//
// [Diff] renders two versions of a chart as the config or the source has it, and ignores the lock. A range stands
// for its newest version.
//
// The first version is read from the store if it is complete there, since that is what the site runs. The second is
// read from the upstreams, since that is what a sync would take. Offline, both come from the store. So does the
// second, with a warning, while its upstream is down.
//
// Added and dropped bytes count the blobs that only one version has, for the config's platforms. A layer that two
// images share is counted for each of them, and once in the sum. Signatures and manifests are not counted. Where a
// failure hides whether the other version needs something, the change is [Unknown].
//
// # A removal
//
// An image goes with its platforms and signatures, and a chart with its rewritten copies. An image with several tags
// needs each of them named, or its digest. If the config or its lock selects one of the names, or a chart that stays
// needs it, nothing is removed. If a removal is killed, the same command finishes it.
package sync
