// Package store keeps blobs, manifests and tags in distribution's layout, and Atoll's
// records beside them, in a folder or in an S3 bucket.
//
// Bytes are verified, then made durable, then named: blobs, records, manifests, tags. All
// naming goes through [Store.Commit], and deletion runs in reverse, so a kill at any point
// needs no repair. There is no database. All else, such as the list of charts, is derived from
// that content when it is first needed.
//
// # Layout
//
//	docker/registry/v2   blobs, manifests and tags; history.json is beside a tag that has moved
//	atoll/format.json    the version of the format
//	atoll/records        a [Record] for each manifest of each repository
//	atoll/imports        an [Import] for each imported name, and each repository's [Bundled]
//	atoll/audit          the files of package audit
//	atoll/state          the values of [State], and a [Damaged] for each blob under damage/
//	atoll/damaged        damaged blobs that were replaced or set aside; nothing reads them
//	atoll/writer.json    in a bucket, the writer's heartbeat
//	atoll/keys           in a bucket, the secrets that its instances share
//
// These stay in the data folder even where the rest is in a bucket:
//
//	atoll/lock           keeps a second process out
//	atoll/identity       tells a writer that has restarted from another one
//	atoll/tmp            work in progress, which [Open] empties; a bucket has one too, for its blobs
//	atoll/cache          files that only save work
//	atoll/partial        the file of each unfinished [Partial], and notes of the bytes that it has
//
// Since the paths are the same, a copy of docker and atoll moves a folder to a bucket. A stock
// registry can serve the folder, and Atoll can serve a stock registry's, but never both at once.
//
// # Format
//
// Each JSON file under records, imports and state, and each history.json, has the form
// {"format": N, "content": …}. A file of a newer format is neither read nor replaced. Format 1 is
// that of release 0.1.0. A writer migrates it when it opens the store, by deriving what
// each import was wanted for and which of a chart's images were pushed.
//
// # Damage
//
// Every read that finds bytes which do not match their digest notes that in [Damage], and
// what is noted there is not served until good bytes have come.
//
// # Room on the disk
//
// Pull-through takes a [Claim] above the disk's reserve, and all other writes may use the
// reserve. Unfinished downloads give way, oldest first, to a download, an import or a push that
// needs their room, and whenever the free room is below the reserve.
package store
