package rewrite

import (
	"errors"
	"net/url"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config/naming"
)

// link is a URL in a file, which stands in its node after prefix.
type link struct {
	node        *yaml.Node
	prefix, url string
	kind        linkKind
}

// linkKind says what a link leads to.
type linkKind int

const (
	toFile linkKind = iota
	toGit
	toFileOrGit
	toValues // a file that may hold secrets, which a sync stores only if the config lists it
)

// No message repeats the URL, which may hold a login or a token.
var (
	errGit       = errors.New("this is a Git repository, which Atoll does not serve, so it stays; copy its files into the folder, or name one file by its URL")
	errFileOrGit = errors.New("this may be a Git repository, so it stays; if it is a file, list it under files in the config and run this again")
	errValues    = errors.New("this may be a Secret's file, so it stays; if all who can pull from Atoll may read it, list it under files in the config and run this again")
	errQuery     = errors.New("this URL has a query, which its path at Atoll would lose, so it stays; list it under files in the config and run this again")
)

// repoint returns the URL at Atoll for a link, or why it stays.
func (p *Plan) repoint(l link) (string, error) {
	if l.kind == toGit {
		return "", errGit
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
func (p *Plan) fileOf(l link) (naming.File, error) {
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
	if u, err := url.Parse(l.url); err == nil && u.User != nil {
		p.warn("the login for %s is dropped from its URL; give it to Atoll under upstreams", name.Host())
	}
	return name, nil
}
