package sync

import (
	"path"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/sync/report"
)

// FileReasons says why a plain file is here. last is the last sync, which knows the sources' lines, and may be nil.
func (i *Inspector) FileReasons(name naming.File, last *Report) (reasons []Reason) {
	entry, listed := i.archives.Config().FileAt(name)
	if listed {
		reasons = append(reasons, Reason{Config: entry.Position.String()})
	}
	if last == nil {
		return reasons
	}
	at := slices.IndexFunc(last.Files, func(file report.File) bool { return file.Path == name.Served() })
	if at < 0 {
		return reasons
	}
	for _, by := range last.Files[at].NeededBy {
		// The entry's line may have moved since.
		if !listed || !strings.HasPrefix(path.Base(by), path.Base(entry.Position.File)+":") {
			reasons = append(reasons, Reason{Config: by})
		}
	}
	return reasons
}
