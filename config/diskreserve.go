package config

// largestDefaultReserve keeps a large disk that other programs share from counting as full.
const largestDefaultReserve = 10e9

// Reserve is the room that pull-through leaves free for syncs, imports and pushes. Its zero
// value is a tenth of the disk, and at most 10 GB.
type Reserve struct {
	size int64
	set  bool
}

// NoReserve returns a reserve of nothing.
func NoReserve() Reserve { return Reserve{set: true} }

// On returns the bytes to keep free on a disk of a size.
func (r Reserve) On(disk int64) int64 {
	if r.set {
		return r.size
	}
	return min(disk/10, largestDefaultReserve)
}

func parseReserve(s string) (Reserve, error) {
	size, err := parseSize(s)
	return Reserve{size: size, set: true}, err
}
