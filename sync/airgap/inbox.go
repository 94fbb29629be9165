package airgap

import (
	"context"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/registry/audit"
)

const (
	inboxState = "inbox"

	// inboxInterval is how often the inbox is listed. Notifications would miss what
	// another machine writes to a share. A file is read once two lists agree on it.
	inboxInterval = time.Second

	// fullDiskPause is how long a file that found the disk full waits for another try.
	fullDiskPause = 5 * time.Minute

	// maxInboxProblems bounds what is remembered of one file.
	maxInboxProblems = 50
)

// Inbox returns what became of the files that the daemon last saw in the inbox.
func (i *Importer) Inbox() []InboxFile {
	entries := i.inboxEntries()
	files := []InboxFile{}
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		files = append(files, entries[name].InboxFile)
	}
	return files
}

func (i *Importer) inboxEntries() map[string]inboxEntry {
	i.mu.Lock()
	defer i.mu.Unlock()
	return i.inbox
}

// editInbox changes a copy of the entries, and saves that if it differs.
func (i *Importer) editInbox(ctx context.Context, change func(map[string]inboxEntry)) {
	before := i.inboxEntries()
	after := map[string]inboxEntry{}
	maps.Copy(after, before)
	change(after)
	if len(before)+len(after) == 0 || reflect.DeepEqual(before, after) {
		return
	}
	if err := i.store.State.Save(context.WithoutCancel(ctx), inboxState, after); err != nil {
		i.log.Warn("the inbox will be read again after a restart", "error", err)
	}
	i.mu.Lock()
	defer i.mu.Unlock()
	i.inbox = after
}

// Follow imports what is put in the config's inbox, until ctx ends. It only ever reads there.
func (i *Importer) Follow(ctx context.Context, a *mirror.Archives) {
	dir := a.Config().Inbox
	if dir == "" {
		i.editInbox(ctx, func(entries map[string]inboxEntry) { clear(entries) })
		return
	}
	ctx = audit.WithActor(ctx, audit.Actor{Kind: audit.Inbox})
	i.editInbox(ctx, retryAll)
	ticker := time.NewTicker(inboxInterval)
	defer ticker.Stop()
	previous := map[string]inboxStamp{}
	for {
		listed, err := listInbox(dir)
		i.editInbox(ctx, func(entries map[string]inboxEntry) { forgetAbsent(entries, listed, dir, err) })
		for _, name := range slices.Sorted(maps.Keys(listed)) {
			stamp := listed[name]
			isSettled := stamp == previous[name]
			if isSettled && i.inboxEntries()[name].due(stamp) && ctx.Err() == nil {
				i.importFromInbox(ctx, a, name, stamp)
			}
		}
		previous = listed
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
	}
}

func retryAll(entries map[string]inboxEntry) {
	for name, entry := range entries {
		entry.tried = false
		entries[name] = entry
	}
}

// forgetAbsent drops the files that have left. While the folder cannot be listed, it
// stands among the entries itself, and they all stay.
func forgetAbsent(entries map[string]inboxEntry, listed map[string]inboxStamp, dir string, listErr error) {
	if listErr == nil {
		maps.DeleteFunc(entries, func(name string, _ inboxEntry) bool { return listed[name] == inboxStamp{} })
		return
	}
	problems := []string{listErr.Error()}
	if !slices.Equal(entries[dir].Problems, problems) {
		entries[dir] = inboxEntry{InboxFile: InboxFile{Name: dir, State: InboxFailed, Since: time.Now().UTC(), Problems: problems}}
	}
}

func (i *Importer) importFromInbox(ctx context.Context, a *mirror.Archives, name string, stamp inboxStamp) {
	entry := inboxEntry{InboxFile: InboxFile{Name: name, State: InboxImporting, Since: time.Now().UTC()}, Stamp: stamp}
	i.editInbox(ctx, func(entries map[string]inboxEntry) { entries[name] = entry })
	result, err := i.Import(ctx, a, ImportOptions{File: filepath.Join(a.Config().Inbox, name)})
	if ctx.Err() != nil {
		i.editInbox(ctx, func(entries map[string]inboxEntry) { delete(entries, name) })
		return
	}
	entry.setOutcome(result, err)
	i.logInbox(entry, result)
	i.editInbox(ctx, func(entries map[string]inboxEntry) {
		for other, failed := range entries {
			// This one may be the base that a delta lacked.
			if failed.lacksBase && result != nil && (entry.State == InboxImported || result.Stored > 0) {
				failed.tried = false
				entries[other] = failed
			}
		}
		entries[name] = entry
	})
}

func (i *Importer) logInbox(entry inboxEntry, result *Imported) {
	log := i.log.With("file", entry.Name)
	for _, problem := range entry.Problems {
		if entry.State == InboxWaiting {
			log.Info("waiting for the rest of a file in the inbox", "reason", problem)
		} else {
			log.Error("import failure", "error", problem)
		}
	}
	for _, warning := range entry.Warnings {
		log.Warn("import warning", "warning", warning)
	}
	if result == nil {
		return
	}
	for _, tag := range result.Moved {
		log.Info("tag moved", "tag", tag.Name, "from", tag.From, "to", tag.To)
	}
	log.Info("import finished",
		"charts", len(result.Charts),
		"images", len(result.Images),
		"files", len(result.Files),
		"failures", len(result.Failures),
		"bytes", result.Stored,
	)
}
