package store

import (
	"math"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
)

// ErrReserve means that pull-through would eat into the room that is kept for all other writes.
// It is no [ErrFull], since those still succeed.
var ErrReserve error = problem.New(problem.Reserved, "the disk's free room is down to its reserve").
	Fix("enlarge the disk, set gc.unusedFor or gc.maxSize, or lower diskReserve")

// claimStep is the least that a claim grows by, which spares each write a look at the disk.
const claimStep = 1 << 20

// Claim is room on the disk above the reserve, which other claims count as used. It is for one goroutine.
type Claim struct {
	disk    *Disk
	reserve config.Reserve
	left    int64
}

// Claim returns [ErrReserve] unless size bytes fit above the reserve, beside the other claims.
func (d *Disk) Claim(reserve config.Reserve, size int64) (*Claim, error) {
	c := &Claim{disk: d, reserve: reserve}
	return c, c.grow(size)
}

// grow takes the room of unfinished downloads if it must.
func (c *Claim) grow(size int64) error {
	err := c.growIntoFree(size)
	if err != nil && c.disk.dropPartialsForClaim(c.reserve, size) {
		return c.growIntoFree(size)
	}
	return err
}

func (c *Claim) growIntoFree(size int64) error {
	space, err := c.disk.Space(c.reserve)
	if err != nil || space.Total == 0 {
		space.Free = math.MaxInt64 // the file system does not say
	}
	if size < 0 || size > space.Free { // an upstream may state any size
		return ErrReserve
	}
	claimed := c.disk.claimed.Add(size)
	if space.Free-claimed < space.Reserve {
		c.disk.claimed.Add(-size)
		return ErrReserve
	}
	c.left += size
	return nil
}

// Cover makes the claim at least a size.
func (c *Claim) Cover(size int64) error {
	if size <= c.left {
		return nil
	}
	return c.grow(size - c.left)
}

// Use takes bytes that are about to be written out of the claim, which grows if it is too small.
func (c *Claim) Use(size int64) error {
	if size > c.left {
		if err := c.Cover(size + claimStep); err != nil {
			return err
		}
	}
	c.left -= size
	c.disk.claimed.Add(-size)
	return nil
}

// Release gives back what is not used.
func (c *Claim) Release() {
	c.disk.claimed.Add(-c.left)
	c.left = 0
}
