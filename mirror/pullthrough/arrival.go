package pullthrough

import (
	"github.com/atoll/atoll/mirror/internal/relay"
	"github.com/atoll/atoll/registry/store"
)

// arrival is the [mirror.Follower] of one blob or file. It claims the room, and passes the bytes on to any clients.
type arrival struct {
	cache     *Cache
	relay     *relay.Blob // may be nil
	plainFile bool

	room    *store.Claim
	relayed bool
}

func (a *arrival) Claim(size int64) (_ *store.Claim, err error) {
	if a.room == nil {
		a.room, err = a.cache.store.Disk.Claim(a.cache.reserve(), namingCost)
	}
	if err == nil {
		err = a.room.Cover(max(size, size+namingCost)) // an upstream may state a size that overflows
	}
	return a.room, err
}

func (a *arrival) Begin(file string, size int64) (err error) {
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

func (a *arrival) Advance(size int64) {
	if a.relayed {
		a.relay.Advance(size)
	}
}

func (a *arrival) release() {
	if a.room != nil {
		a.room.Release()
	}
}
