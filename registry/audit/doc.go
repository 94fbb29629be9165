// Package audit keeps the log of who changed which name in a store. A line is durable before
// its change begins, and stays only if the change happened. If the line cannot be written, the
// change is refused. Where the store cannot tell how a change ended, its line stays as unconfirmed.
//
// A tag that is made, moved or removed gets a line, and so does a manifest that comes or goes
// with no tag. Platforms, signatures, variants and blobs get none unless they have tags. But each
// manifest that a client pushes by digest gets one, since nothing says what will follow it.
// Who acts, and why, travels in the context: see [Cause].
//
// The log is not signed, so whoever can write to the store can change it. It holds no password,
// token, or query of a URL.
//
// # Files
//
// Each file is JSON Lines: a header with "format": 1, and then one [Line] after another.
//
//	head.jsonl         the latest lines; it is replaced whole, once for all the changes that wait
//	CLASS-TIME.jsonl   up to 32 KiB of older lines of one class, the last of them at TIME
//	reserve            256 KiB that give way on a full disk, for the lines of removals
//
// The head's header also has "started", "dropped" and "unreadable". A line in the head has
// "pending": true until the next write, at most a minute later, and its change has happened if the
// name leads to "new". A segment never changes. After a kill, the head may repeat its lines.
//
// Past the bound on the log's size, the [Class] that takes the most room loses its oldest segment,
// so no flood of pushes or pulls pushes out the line of an import.
package audit
