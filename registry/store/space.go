package store

import (
	"time"

	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/config"
)

// Space is the state of the disk that holds the data folder.
type Space struct {
	Free  int64 `json:"free"`
	Total int64 `json:"total"`
	// Reserve is what pull-through leaves free.
	Reserve int64 `json:"reserve"`
	// FullAt is when a write last failed for want of room. It is zero once a tag has been written since.
	FullAt time.Time `json:"fullAt,omitzero"`
}

// Full reports whether writes fail for want of room.
func (s Space) Full() bool { return !s.FullAt.IsZero() || s.Total > 0 && s.Free == 0 }

// Low reports whether less than 1 GB is free, or less than both 50 GB and a tenth of the disk.
func (s Space) Low() bool { return s.Total > 0 && (s.Free < 1e9 || s.Free < min(50e9, s.Total/10)) }

// Space returns the state of the disk.
func (d *Disk) Space(reserve config.Reserve) (Space, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(d.dir, &stat); err != nil {
		return Space{}, err
	}
	block := uint64(stat.Bsize) // its type differs between systems
	space := Space{Free: int64(stat.Bavail * block), Total: int64(stat.Blocks * block)}
	space.Reserve = reserve.On(space.Total)
	if at := d.fullAt.Load(); at != nil {
		space.FullAt = *at
	}
	return space, nil
}

func (d *Disk) noteFull() { d.fullAt.Store(new(time.Now().UTC())) }

func (d *Disk) noteRoom() { d.fullAt.Store(nil) }

// CheckRoom returns [ErrFull] if the disk is known not to have room for size bytes.
// That of unfinished downloads counts, since they give way to the write.
func (d *Disk) CheckRoom(size int64) error {
	space, err := d.Space(config.Reserve{})
	known := err == nil && space.Total > 0
	if known && space.Free < size && space.Free+totalSize(d.leftovers()) < size {
		d.noteFull()
		return ErrFull
	}
	return nil
}
