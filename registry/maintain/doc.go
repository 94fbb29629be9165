// Package maintain collects garbage, removes content, and checks and repairs a store. It
// runs beside every other use of the store: it plans from a scan and the graph, and then
// takes each thing only if nobody has used it since. It takes nothing if damage hides what
// refers to what.
//
// # Garbage
//
// By default [Collect] takes only blobs that nothing refers to, and abandoned uploads and
// downloads. Untagged manifests stay, since clusters pull by digest.
//
// # Keep rules
//
// A rule gives up old versions and untagged manifests of any origin. What was pushed or
// imported cannot be fetched again, so these always stay:
//
//   - what is selected or immutable, and the current content of a plain file
//   - all that is needed by anything that stays, and an index whose signature covers such a thing
//   - what was stored, tagged or pulled within the grace period, or is held by a lease
//
// A rule judges only what was wanted for its own sake. What came only for a chart goes with the
// last chart that needs it, even where no rule matches its name. Where needs are not known, rules
// take less and warn.
//
// Each series of [config.VersionTag] keeps its own newest versions. A manifest goes only if all its
// tags are old, and a version that no client could pull takes no other's place. Inside an air gap,
// as many stay again of those that bundles asked for last, so a rollback keeps what it went back to.
//
// An untagged manifest ages from when it was last stored, left by a tag, pushed or imported by its
// digest, or pulled, itself or by one of its platforms.
//
// # Eviction
//
// [Policy.UnusedSince] and [Policy.MaxSize] then evict what can be fetched again, least recently
// pulled first. They never take what is selected, immutable, pushed, imported or needed by
// something that stays, so a store can remain above its size.
package maintain
