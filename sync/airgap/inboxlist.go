package airgap

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"golang.org/x/sys/unix"

	"github.com/atoll/atoll/sync/airgap/internal/bundle"
)

const maxInboxFiles = 10_000

// inboxStamp tells whether a file, or any part of a bundle, has changed.
type inboxStamp struct {
	// Content covers sizes and times of change, which last through a remount or a chown.
	Content digest.Digest `json:"content"`

	// Inode also notices a chmod, and a good copy that has the size and the time of a bad one.
	Inode digest.Digest `json:"inode"`
}

// listInbox returns the stamp of each file. A split bundle goes by its first part's name.
func listInbox(dir string) (map[string]inboxStamp, error) {
	names, err := inboxNames(dir)
	stamps := map[string]inboxStamp{}
	for _, name := range names {
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		var stat unix.Stat_t
		if err != nil || !info.Mode().IsRegular() || ignoredInInbox(name) || unix.Stat(path, &stat) != nil {
			continue
		}
		key := strings.TrimSuffix(name, ProvenanceSuffix)
		if key != name && stamps[key] == (inboxStamp{}) {
			continue // its chart, which sorts first, is not here
		}
		if whole, isPart := bundle.WholeName(name); isPart {
			key = bundle.PartName(whole, 1)
		}
		content := digest.FromString(fmt.Sprintln(stamps[key].Content, name, info.Size(), info.ModTime().UnixNano()))
		inode := digest.FromString(fmt.Sprintln(stamps[key].Inode, content, stat.Ctim.Nano()))
		stamps[key] = inboxStamp{Content: content, Inode: inode}
	}
	return stamps, err
}

func inboxNames(dir string) ([]string, error) {
	folder, err := os.Open(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, errors.New("the folder does not exist; create it, or correct inbox in the config")
	} else if err != nil {
		return nil, fmt.Errorf("%w; let the daemon's user read the folder", err)
	}
	defer folder.Close()
	names, err := folder.Readdirnames(maxInboxFiles + 1)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	} else if len(names) > maxInboxFiles {
		return nil, fmt.Errorf("it holds more files than the limit of %d; remove those that were imported", maxInboxFiles)
	}
	slices.Sort(names)
	return names, nil
}

// ignoredInInbox reports whether a name is that of a copy under way, or of a file that
// only goes with another.
func ignoredInInbox(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~") || strings.HasSuffix(name, "~") ||
		slices.Contains([]string{"thumbs.db", "desktop.ini"}, name) ||
		slices.Contains([]string{".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".aria2",
			".sha256", ".sha256sum", ".txt", ".md"}, filepath.Ext(name))
}
