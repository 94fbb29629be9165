package sync

import "github.com/atoll/atoll/config/naming"

// FileReasons says why a plain file is here. last is the last sync, which knows the sources' lines, and may be nil.
func (i *Inspector) FileReasons(name naming.File, _ *Report) (reasons []Reason) {
	if entry, ok := i.archives.Config().FileAt(name); ok {
		reasons = append(reasons, Reason{Config: entry.Position.String()})
	}
	return reasons
}
