package site

import (
	"github.com/atoll/atoll/config"
)

// WantedFile is a plain file that is to be stored and served.
type WantedFile struct {
	config.File
	// NamedBy is the host of the stranger who names it, or "" for the user.
	NamedBy string
}

// AddFile says that a plain file is wanted, as an entry of files does.
func (s *Scope) AddFile(at Origin, file config.File) {
	file.Position = at.Position
	if s.Excuses(at) || !s.site.isNew(at.Position, file.Name) {
		return
	}
	s.site.Files = append(s.site.Files, File{From: at.Position, URL: file.Name.String()})
	s.site.WantedFiles = append(s.site.WantedFiles, WantedFile{File: file, NamedBy: at.Host})
}
