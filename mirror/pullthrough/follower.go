package pullthrough

import (
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/registry/store"
)

// follower is the [mirror.Follower] of one blob or file. It claims the disk space, and passes the bytes on
// to any clients.
type follower struct {
	cache     *Cache
	relay     *relay.Blob // may be nil
	plainFile bool

	room    *store.Claim
	relayed bool
}

func (a *follower) Claim(size int64) (_ *store.Claim, err error) {
	if a.room == nil {
		a.room, err = a.cache.store.Disk.Claim(a.cache.reserve(), metadataSize)
	}
	if err == nil {
		err = a.room.Cover(max(size, size+metadataSize)) // an upstream may state a size that overflows
	}
	return a.room, err
}

func (a *follower) Begin(file string, size int64) (err error) {
	switch {
	case a.relay == nil, a.plainFile && size >= 0 && size <= smallFile:
		return nil
	case a.plainFile && size < 0:
		err = a.relay.BeginUnsized(file, smallFile)
	default:
		err = a.relay.Begin(file, size)
	}
	a.relayed = err == nil
	return err
}

func (a *follower) Advance(size int64) {
	if a.relayed {
		a.relay.Advance(size)
	}
}

func (a *follower) release() {
	if a.room != nil {
		a.room.Release()
	}
}
