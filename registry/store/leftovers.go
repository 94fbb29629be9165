package store

import (
	"io"
	"maps"
	"os"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/config"
)

// partials gives each kept file to one download at a time.
type partials struct {
	mu    sync.Mutex
	taken map[string]bool
}

func partialName(scope string, d digest.Digest) string {
	const scopeLength = 16
	return fileName(d) + "-" + digest.FromString(scope).Encoded()[:scopeLength]
}

func (p *partials) take(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.taken[name] {
		return false
	}
	if p.taken == nil {
		p.taken = map[string]bool{}
	}
	p.taken[name] = true
	return true
}

func (p *partials) release(name string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.taken, name)
}

func (p *partials) busy(name string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taken[name]
}

// leftover is the kept file of an unfinished download, with its notes, that no download is using.
type leftover struct {
	name    string
	size    int64 // on the disk, where its gaps take no room
	written time.Time
}

// leftovers returns the oldest first.
func (d *Disk) leftovers() []leftover {
	const statBlock = 512
	entries, _ := os.ReadDir(d.local(partialPath)) // what cannot be listed cannot be removed
	byName := map[string]leftover{}
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), notesSuffix)
		var stat unix.Stat_t
		if d.partials.busy(name) || unix.Lstat(d.local(path.Join(partialPath, entry.Name())), &stat) != nil {
			continue
		}
		found := byName[name]
		found.name = name
		found.size += stat.Blocks * statBlock
		if written := time.Unix(stat.Mtim.Unix()); written.After(found.written) {
			found.written = written
		}
		byName[name] = found
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b leftover) int { return a.written.Compare(b.written) })
}

func totalSize(leftovers []leftover) (size int64) {
	for _, l := range leftovers {
		size += l.size
	}
	return size
}

// removePartial is for whoever has taken the name. What it misses is left to the collector.
func (d *Disk) removePartial(name string) {
	local := d.local(path.Join(partialPath, name))
	_ = os.RemoveAll(local + notesSuffix)
	_ = os.RemoveAll(local)
}

// removeLeftover reports false if a download has taken it up meanwhile.
func (d *Disk) removeLeftover(l leftover) bool {
	if !d.partials.take(l.name) {
		return false
	}
	defer d.partials.release(l.name)
	d.removePartial(l.name)
	return true
}

// spare returns the room above the reserve and the claims, if the file system says.
func (d *Disk) spare(reserve config.Reserve) (size int64, known bool) {
	space, err := d.Space(reserve)
	return space.Free - space.Reserve - d.claimed.Load(), err == nil && space.Total > 0
}

// dropPartials removes leftovers until size more bytes fit above the reserve.
func (d *Disk) dropPartials(reserve config.Reserve, size int64) {
	if spare, known := d.spare(reserve); known && spare < size {
		d.removeOldest(d.leftovers(), spare, size)
	}
}

// removeOldest removes leftovers until the spare room has grown to size, and reports whether it removed any.
func (d *Disk) removeOldest(leftovers []leftover, spare, size int64) (removed bool) {
	for _, l := range leftovers {
		if spare < size && d.removeLeftover(l) {
			spare += l.size
			removed = true
		}
	}
	return removed
}

// dropPartialsForClaim is dropPartials that reports whether it removed any. If the claim would be
// refused even with no leftovers, it removes only those that are within the reserve.
func (d *Disk) dropPartialsForClaim(reserve config.Reserve, size int64) (dropped bool) {
	spare, known := d.spare(reserve)
	if !known {
		return false
	}
	leftovers := d.leftovers()
	if spare+totalSize(leftovers) < size {
		size = 0
	}
	return d.removeOldest(leftovers, spare, size)
}

// reclaimStep is how much a reclaimer reads between two looks at the disk. It asks for several
// steps of room, since other writes go on beside it.
const (
	reclaimStep  = 1 << 20
	reclaimAhead = 4 * reclaimStep
)

// reclaim makes room for the next few writes, if leftovers hold it.
func (d *Disk) reclaim() { d.dropPartials(config.NoReserve(), reclaimAhead) }

// reclaimer reads content that is on its way to the disk, and removes leftovers where that would
// else fill up. It goes by the bytes that arrive, since a push need not say its size.
type reclaimer struct {
	content io.Reader
	disk    *Disk
	left    int // bytes until the next look
}

// Reclaiming is for content that is written to the data folder, such as to [Disk.TempDir].
// Unfinished downloads give way to it as it is read.
func (d *Disk) Reclaiming(content io.Reader) io.Reader {
	return &reclaimer{content: content, disk: d}
}

// reclaim does nothing where writes go to a bucket.
func (f *files) reclaim() {
	if f.bucket == nil {
		f.disk.reclaim()
	}
}

// reclaiming returns content as it is where that goes to a bucket.
func (f *files) reclaiming(content io.Reader) io.Reader {
	if f.bucket != nil {
		return content
	}
	return f.disk.Reclaiming(content)
}

func (r *reclaimer) Read(p []byte) (int, error) {
	if r.left <= 0 {
		r.disk.reclaim()
		r.left = reclaimStep
	}
	n, err := r.content.Read(p)
	r.left -= n
	return n, err
}

// SweepPartials removes the unfinished downloads that nothing has been added to since t. A dry run only counts.
func (d *Disk) SweepPartials(t time.Time, dryRun bool) (count int, size int64) {
	for _, l := range d.leftovers() {
		if l.written.Before(t) && (dryRun || d.removeLeftover(l)) {
			count++
			size += l.size
		}
	}
	return count, size
}
