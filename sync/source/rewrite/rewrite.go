// Package rewrite points the URLs in a user's own files at Atoll, in place.
//
// Each tool says which files are its own, and which of their values are links to elsewhere.
// All else is shared: the search, what a link becomes, and an edit that changes nothing but it.
package rewrite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/yamledit"
)

// maxFileSize is far past any file of a tool that people write by hand.
const maxFileSize = 8 << 20

var (
	errTooLarge  = fmt.Errorf("it is not a regular file of at most %d MiB", maxFileSize>>20)
	errEntangled = errors.New("a URL cannot be changed without changing something else; write it out as a plain value of its own, with no anchor or tag")
)

// tool is a program whose files name content that is elsewhere.
type tool struct {
	reads func(fileName string) bool
	links func(*yamledit.Document) ([]link, error)
}

var tools = []tool{kustomizations}

// Plan is what rewriting a folder would do.
type Plan struct {
	// Read counts the files that are some tool's, and Edits holds those that change.
	Read  int
	Edits []yamledit.Edit

	// Files are the plain files that the folder needs from Atoll once it is rewritten.
	Files    []naming.File
	Warnings []string

	cfg     *config.Config
	dir     string
	address config.Address
}

// Dir plans the rewriting of all under dir for one of cfg's addresses. It needs no store and no network, and writes nothing.
func Dir(cfg *config.Config, dir string, address config.Address) (*Plan, error) {
	p := &Plan{cfg: cfg, dir: dir, address: address}
	err := fs.WalkDir(os.DirFS(dir), ".", p.visit)
	return p, err
}

// Apply writes the files.
func (p *Plan) Apply() error { return yamledit.Write(p.dir, p.Edits) }

func (p *Plan) warn(format string, args ...any) {
	p.Warnings = append(p.Warnings, fmt.Sprintf(format, args...))
}

func (p *Plan) visit(name string, entry fs.DirEntry, err error) error {
	switch {
	case err != nil && name == ".":
		return err
	case err != nil:
		p.warn("%s is left as it is: %v", name, err)
		return nil
	case entry.IsDir() && (entry.Name() == ".git" || p.holdsTemplates(name)):
		return fs.SkipDir
	}
	i := slices.IndexFunc(tools, func(t tool) bool { return t.reads(entry.Name()) })
	if i < 0 || entry.IsDir() {
		return nil
	}
	p.Read++
	if err := p.planFile(tools[i], name); err != nil {
		p.warn("%s is left as it is: %v", name, err)
	}
	return nil
}

// holdsTemplates reports whether a folder is a chart's templates, which are no YAML yet.
func (p *Plan) holdsTemplates(folder string) bool {
	if path.Base(folder) != "templates" {
		return false
	}
	_, err := os.Stat(filepath.Join(p.dir, path.Dir(folder), "Chart.yaml"))
	return err == nil
}

func (p *Plan) planFile(t tool, name string) error {
	doc, err := readDocument(filepath.Join(p.dir, name))
	if err != nil {
		return err
	}
	links, err := t.links(doc)
	if err != nil {
		return err
	}
	values := map[*yaml.Node]string{}
	changes := false
	for _, l := range links {
		url, err := p.repoint(l)
		if err != nil {
			p.warn("%s:%d: %v", name, l.node.Line, err)
			continue
		}
		values[l.node] = l.prefix + url
		changes = changes || url != l.url
	}
	if !changes {
		return nil
	}
	content, ok := doc.Replace(values)
	if !ok {
		return errEntangled
	}
	p.Edits = append(p.Edits, yamledit.Edit{Path: name, Content: content})
	return nil
}

func readDocument(file string) (*yamledit.Document, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil, errTooLarge
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	return yamledit.Parse(data)
}
