package rewrite

import (
	"errors"
	"slices"

	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/sync/source/internal/site"
)

var (
	errGit       = errors.New("this is a Git repository, which Atoll does not serve, so it stays; copy its files into the folder, or name one file by its URL")
	errFileOrGit = errors.New("this may be a Git repository, so it stays; if it is a file, list it under files in the config and run this again")
	errValues    = errors.New("this may be a Secret's file, so it stays; if all who can pull from Atoll may read it, list it under files in the config and run this again")
	errQuery     = errors.New("this URL has a query, which its path at Atoll would lose, so it stays; list it under files in the config and run this again")
)

// fileURL returns the URL at Atoll for a link to a plain file, or why it stays.
func (p *planner) fileURL(l *link) (string, error) {
	switch {
	case l.kind == toGit:
		return "", errGit
	case variable.MatchString(l.url):
		return "", errVariable
	}
	name, err := p.fileOf(l)
	if err != nil {
		return "", err
	}
	if !slices.Contains(p.Files, name) {
		p.Files = append(p.Files, name)
	}
	return p.address.String() + name.Served(), nil
}

// fileOf takes a URL that points at Atoll already for its upstream's. A sync that reads the rewritten
// file knows only a host and a path, so a query must be in the config, or it would fetch other content.
func (p *planner) fileOf(l *link) (naming.File, error) {
	if name, ok := p.cfg.Names().LocalFile(l.url); ok {
		return name, nil
	}
	name, err := naming.ParseFile(l.url)
	if err != nil && l.kind == toFileOrGit {
		return name, errGit
	} else if err != nil {
		return name, err
	}
	entry, listed := p.cfg.FileAt(name)
	switch query := name.URL().RawQuery; {
	case listed && entry.Name.URL().RawQuery == query:
		return name, nil
	case l.kind == toFileOrGit:
		return name, errFileOrGit
	case l.kind == toValues:
		return name, errValues
	case query != "":
		return name, errQuery
	}
	if name.URL().Scheme == "http" && p.cfg.Upstreams[name.Host()].URL == nil {
		p.warn(l.position(), "its URL at Atoll does not tell that %s is on plain HTTP; for a sync to read these files, list it under files in the config", name)
	}
	p.warnOfLogin(l, name.Host())
	return name, nil
}

func (p *planner) warnOfLogin(l *link, host string) {
	if site.WithoutLogin(l.url) != l.url && l.in.file.locked == nil {
		p.warn(l.position(), "the login for %s is dropped from its URL; give it to Atoll under upstreams", host)
	}
}
