package site

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
)

// WantedFile is a plain file that is to be stored and served.
type WantedFile struct {
	config.File
	// NamedBy is the host of the remote content that names it, or "" if the user does.
	NamedBy string
	// Read means that a source reads it, whatever it holds. Any other is searched, if it is YAML.
	Read bool
}

// ErrReadByExporter stands for content that does not travel in bundles, since it may hold secrets.
var ErrReadByExporter = errors.New("it was read on the other side of the gap, and what it led to there is checked among the imports")

// addFile says that a plain file is wanted, as an entry of files does.
func (s *Scope) addFile(at Origin, file config.File) {
	if s.Excuses(at) {
		return
	}
	file.Position = at.Position
	file.Template = file.Template.Under(s.entry.Template)
	file.Template.Skip = slices.Concat(file.Template.Skip, s.entry.Skip)
	s.listFile(at, file.Name.String())
	s.wantFile(s.asConfigured(WantedFile{File: file, NamedBy: at.Host}))
}

func (s *Scope) listFile(at Origin, url string) {
	if s.isNew(at.Position, url) {
		s.site.Files = append(s.site.Files, File{From: at.Position, URL: url})
	}
}

func (s *Scope) wantFile(file WantedFile) {
	if s.isNew("wanted", file.Position, file.Name, file.Read) {
		s.site.WantedFiles = append(s.site.WantedFiles, file)
	}
}

// asConfigured lets an entry of files decide how its file is fetched and searched, whoever else names it.
func (s *Scope) asConfigured(file WantedFile) WantedFile {
	entry, ok := s.site.cfg.FileAt(file.Name)
	if !ok {
		return file
	}
	entry.Position = file.Position
	return WantedFile{File: entry, Read: file.Read}
}

// ReadFile returns a file that the site fetches by URL, with the origin of its text.
// Atoll stores and serves it, unless it may hold a secret.
func (s *Scope) ReadFile(at Origin, url string) ([]byte, Origin, error) {
	name, err := naming.ParseFile(url)
	if err != nil || s.Serves(url) || IsUnknown(url) || url != WithoutLogin(url) || strings.Contains(url, "?") {
		return s.Download(at, url)
	}
	if s.site.remote != nil && s.keepsSecret(at, name) {
		return s.Download(at, url)
	}
	return s.readServed(at, name)
}

var secretKind = regexp.MustCompile(`["']?kind["']?\s*:\s*["']?Secret\b`)

// keepsSecret reports whether a file on a host that takes a login has a Secret, or had one for an exporter.
func (s *Scope) keepsSecret(at Origin, name naming.File) bool {
	if !s.site.cfg.HasLogin(name.Host()) && !s.site.cfg.Offline {
		return false
	}
	content, err := s.site.remote.Download(s.Context(), name.String(), at.Host)
	if errors.Is(err, ErrReadByExporter) { // which has sent it, if it had none
		_, err := s.site.remote.File(s.Context(), WantedFile{File: config.File{Name: name}, Read: true})
		return err != nil
	}
	text, _ := config.DecodeText(name.String(), bytes.NewReader(content)) // what is no text has no Secret
	return secretKind.Match(text)
}

// Serves reports whether the user has said that url is that of a plain file at Atoll.
func (s *Scope) Serves(url string) bool {
	_, served := s.servedAs(url)
	return served
}

// servedAs returns the file that url stands for, if the user has said that Atoll serves it.
func (s *Scope) servedAs(url string) (naming.File, bool) {
	if name, ok := s.site.cfg.Names().LocalFile(url); ok {
		return name, true
	}
	name, err := naming.ParseFile(url)
	entry, configured := s.site.cfg.FileAt(name)
	// Another query may mean other content.
	return name, err == nil && configured && (!strings.Contains(url, "?") || entry.Name == name)
}

func (s *Scope) readServed(at Origin, name naming.File) ([]byte, Origin, error) {
	file := s.asConfigured(WantedFile{File: config.DefaultFile(name, at.Position), NamedBy: at.Host, Read: true})
	content, origin, err := s.fetchFile(at, file.Name.String(), func() ([]byte, error) { return s.site.remote.File(s.Context(), file) })
	if err == nil {
		s.wantFile(file)
	}
	return content, origin, err
}

// Download is [Scope.ReadFile] for values and the like, which Atoll serves only if the user says so.
func (s *Scope) Download(at Origin, url string) ([]byte, Origin, error) {
	if name, served := s.servedAs(url); served {
		return s.readServed(at, name)
	}
	shown := shownURL(url)
	content, origin, err := s.fetchFile(at, shown, func() ([]byte, error) { return s.site.remote.Download(s.Context(), url, at.Host) })
	if err == nil {
		s.Warn(at, problem.New("", "it needs the file %s, which Atoll reads but does not serve, since it may hold secrets", shown).
			Fix("see that the site can reach it, or list it under files"))
	}
	return content, origin, err
}

func (s *Scope) fetchFile(at Origin, shown string, get func() ([]byte, error)) ([]byte, Origin, error) {
	origin := Origin{Position: config.Position{File: shown}, Host: hostOf(shown)}
	if err := CheckKnown("its file", shown); err != nil {
		return nil, origin, err
	}
	s.listFile(at, shown)
	if s.site.remote == nil {
		return nil, origin, fmt.Errorf("the file %s %w", shown, ErrRemote)
	}
	content, err := get()
	if name, invalid := naming.ParseFile(shown); invalid == nil {
		err = mirror.ExplainAddress(s.site.cfg, name.Host(), path.Dir(name.Path()), err)
	}
	if err := s.fetchOutcome(at, content != nil, "the file "+shown, err); err != nil {
		return nil, origin, err
	}
	return content, origin, nil
}
