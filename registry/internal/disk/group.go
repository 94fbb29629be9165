package disk

import "sync"

// syncGroup lets the writers of one folder share its syncs. Each waits for one that began after it asked.
type syncGroup struct {
	mu      sync.Mutex
	folders map[string]*folderSyncs
}

// folderSyncs exists while a folder is being synced.
type folderSyncs struct {
	running *folderSync
	next    *folderSync // nil if nobody waits
}

type folderSync struct {
	done chan struct{}
	err  error
}

func (g *syncGroup) do(dir string, sync func(dir string) error) error {
	own, before, leads := g.join(dir)
	if !leads {
		<-own.done
		return own.err
	}
	if before != nil {
		<-before.done
	}
	own.err = sync(dir)
	g.finish(dir)
	return own.err
}

// join returns the sync to wait for, the one before that, and whether the caller is to make it.
func (g *syncGroup) join(dir string) (own, before *folderSync, leads bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.folders[dir]
	if f != nil && f.next != nil {
		return f.next, nil, false
	}
	own = &folderSync{done: make(chan struct{})}
	if f != nil {
		f.next = own
		return own, f.running, true
	}
	if g.folders == nil {
		g.folders = map[string]*folderSyncs{}
	}
	g.folders[dir] = &folderSyncs{running: own}
	return own, nil, true
}

func (g *syncGroup) finish(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	f := g.folders[dir]
	close(f.running.done)
	f.running = f.next
	f.next = nil
	if f.running == nil {
		delete(g.folders, dir)
	}
}
