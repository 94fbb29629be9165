// Package record turns what clients have pulled into a recording, which is a source. An operator starts images that
// no render shows, so a user installs it once with the network on, and records that rehearsal.
//
// [Gather] runs where the store is open. A [File] is edited where the command runs.
//
// # The file
//
//	recording: 1
//
//	charts:
//	  - {repo: https://charts.example.com, name: db-operator, versions: 1.4.0}
//
//	images:
//	  - ghcr.io/org/backup@sha256:9f2c…
//	  - ghcr.io/org/postgres:17.2
//
//	rehearsed:
//	  - {repo: https://charts.example.com, name: db-operator, versions: 1.4.0}
//
// recording is the format's version. charts, images and files are written as in the config, less local charts,
// patterns of names and logins. config.ParseRecording reads the file.
//
// rehearsed ends the warning about an operator for the versions that it lists. A local chart has no repo there. A
// version is listed if a client has pulled the chart, or an image of its pods. An image that other charts run too
// counts only if the chart has none of its own. For an operator in plain manifests, rehearsed lists the images of
// its pod, once all of them were pulled.
//
// # What is written
//
// A recording gets what clients asked for under an upstream's name, unless the config, its sources, its lock or what
// those need selects it.
//
//   - A tag that was pulled, or only resolved, is written as that tag. The digest, the platforms and the signatures
//     that the client gets next are no entries.
//   - A digest that was pulled is written even if a selected tag leads there, since the tag may move.
//   - An image that a chart has only as optional, guessed or skipped is written.
//   - An image that was pulled from beside a Carvel bundle is written as that Carvel bundle, which brings it.
//   - A chart is written with its upstream and its exact version. If its default values do not render, it gets
//     "images: none". If they name an image that the upstream lacks, it gets skipImages.
//   - A plain file is written as its URL, with no sum.
//   - A name outside onDemand, or one whose fetch failed, is written with a comment and a warning, since a node then
//     goes to the upstream itself.
//   - A name that the upstream denied is only a warning, since it may need a login or may not exist.
//   - Nothing is written for what the upstream lacks, or for what was pushed or imported.
//
// The store remembers only so many pulls. If any were dropped in the time that is asked for, the rest is written,
// and nothing is listed as rehearsed.
//
// On an offline Atoll, the recording gets the misses that are still unmet. A missed index.yaml or list of tags names
// no version, so it is only a warning. A missed manifest counts as a chart if Helm asked for it, or if its
// repository holds charts. Where nothing says whether its upstream is a registry, its repo is a guess and has a
// comment.
//
// # A user's edits
//
// A later run puts each new entry where it sorts, and does not touch the file if there is none.
//
//   - Comments, further keys and the order stay.
//   - Nothing is added that a range in the file covers.
//   - An entry that was removed stays out until a client pulls it again. The store remembers this for the last 32
//     files, by their paths.
//   - An entry that was commented out stays out for good.
//   - A list in brackets gets a line for each entry, once something is added to it.
package record
