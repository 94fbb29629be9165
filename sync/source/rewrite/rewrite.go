package rewrite

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/mirror"
)

// Plan is what rewriting a folder would do.
type Plan struct {
	// Read counts the charts and the files that are some tool's, and Edits holds the files that change.
	Read  int
	Edits []yamledit.Edit

	// ForPods means that the folder has objects of Flux or Argo CD, which ask Atoll from inside a cluster.
	ForPods bool
	// Needs are the charts' dependencies, and Files the plain files, that the folder then needs from Atoll.
	Needs    []mirror.Need
	Files    []naming.File
	Warnings []string

	dir string
}

// Apply writes all the files, or none.
func (p *Plan) Apply() error { return yamledit.Write(p.dir, p.Edits) }

// planner holds what has been found under a folder. Links are changed only when all are known,
// since one file may pin what another names.
type planner struct {
	Plan
	cfg     *config.Config
	target  string
	address config.Address

	files     map[string]*file // by their real paths
	objects   objects
	helmfiles []helmfileState
	links     []*link
	warnings  []warning
}

// warning is about a file, or with a line about a place in it.
type warning struct {
	at   config.Position
	text string
}

// Dir plans the rewriting of all under dir for target, which is a [config.Style.Target] of one of cfg's
// addresses. Its style counts only for dependencies. It needs no store and no network, and writes nothing.
func Dir(cfg *config.Config, dir, target string) (*Plan, error) {
	root, err := realPath(dir)
	if err != nil {
		return nil, err
	}
	p := &planner{
		Plan:    Plan{dir: root},
		cfg:     cfg,
		target:  target,
		address: mirror.AddressOf(cfg, target),
		files:   map[string]*file{},
	}
	p.objects.patchFiles = map[*text]bool{}
	if err := p.search(dir); err != nil {
		return nil, err
	}
	p.ForPods = slices.ContainsFunc(p.objects.whole, (*object).isControllers)
	p.objects.sortOutPatches()
	p.readFlux()
	p.readHelmfiles()
	p.readArgoCD()
	p.shareAnchors()
	for _, l := range p.links {
		p.repoint(l)
	}
	for _, f := range p.files {
		p.edit(f)
	}
	slices.SortStableFunc(p.Edits, func(a, b yamledit.Edit) int { return cmp.Compare(a.Path, b.Path) })
	p.Warnings = p.sortedWarnings()
	return &p.Plan, nil
}

func realPath(name string) (string, error) {
	absolute, err := filepath.Abs(name)
	if err != nil {
		return "", err
	}
	return filepath.EvalSymlinks(absolute)
}

func (p *planner) warn(at config.Position, format string, args ...any) {
	p.warnings = append(p.warnings, warning{at, fmt.Sprintf(format, args...)})
}

func (p *planner) leave(name string, cause error) {
	p.warn(config.Position{File: name}, "it is left as it is: %v", cause)
}

func (p *planner) sortedWarnings() (texts []string) {
	slices.SortFunc(p.warnings, func(a, b warning) int {
		return cmp.Or(cmp.Compare(a.at.File, b.at.File), cmp.Compare(a.at.Line, b.at.Line), cmp.Compare(a.text, b.text))
	})
	for _, w := range slices.Compact(p.warnings) {
		if w.at.File != "" {
			w.text = w.at.String() + ": " + w.text
		}
		texts = append(texts, w.text)
	}
	return texts
}
