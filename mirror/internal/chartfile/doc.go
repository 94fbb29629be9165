// Package chartfile reads and rewrites Helm chart archives and folders.
//
// It sees a chart as Helm's loader does, but edits the bytes in place, because Helm's own writer stamps
// the time and drops comments. It knows nothing of networks, stores or names: the caller says what each
// repository becomes.
//
// A rewrite changes the repository values in Chart.yaml, requirements.yaml and their locks, at every
// depth, and computes the locks' digests again. Comments, quoting, order, encoding, line ends, pins,
// timestamps and all other files stay. A lock that was stale stays stale.
//
// An archive is refused if it is cut off, holds links, devices or paths that leave it, has metadata that
// Helm would refuse, or is past one of the limits in limits.go. Subcharts and nested archives count
// towards their parent's.
package chartfile
