// Package feed keeps the caches of a bucket's readers right, and its writer single.
//
// Both rest on one object, the heartbeat. The writer replaces it every second, and soon after
// each change, with a list of what has lately changed. Readers poll it and forget what it
// names. Whenever they cannot be sure that they have seen every change, they forget all.
// No clock is compared with another machine's.
//
// A write thus shows at every reader within 5 seconds, if S3 stores a small object within one.
// If a writer dies in a write that takes longer, readers may see that only a minute later.
//
// This is no true lock, since the driver has no conditional write. A writer reads the heartbeat
// before it replaces it, and stops if it finds another's. So two writers can overlap for about 2
// seconds if they start at one moment, or if one was cut off and another took its place, and
// for longer if S3 is slow.
//
// The heartbeat is a JSON object: its "format", the writer's [Identity], a "count" of its
// heartbeats, "closed" once the writer has left in good order, and a [Page] of changes.
package feed
