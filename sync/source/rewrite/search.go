package rewrite

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/yamledit"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/helmfile"
	"github.com/atoll/atoll/sync/source/internal/search"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

var (
	// hasToolsObjects saves parsing most manifests.
	hasToolsObjects = regexp.MustCompile(`fluxcd\.(controlplane\.)?io|argoproj\.io|HelmChartInflationGenerator`)
	// mayHaveLinks tells whether a file that cannot be parsed is worth a warning.
	mayHaveLinks = regexp.MustCompile(`repoURL|sourceRepos|kind\W+(Helm|OCI)Repository|argoproj\.io/secret-type`)
)

// search reads all under the folder, which the user calls dir. Only a fault of that folder itself, or of its own chart, is an error.
func (p *planner) search(dir string) error {
	if p.isChart(".") {
		if err := p.addChart(dir, "."); err != nil {
			return err
		}
	}
	return fs.WalkDir(os.DirFS(p.dir), ".", p.visit)
}

func (p *planner) visit(name string, entry fs.DirEntry, err error) error {
	switch {
	case name == ".":
		return err
	case err != nil:
	case entry.IsDir() && (entry.Name() == ".git" || entry.Name() == "node_modules"):
		return fs.SkipDir
	case entry.IsDir() && p.isChart(name) && !p.inChart(name, "charts") && !p.inChart(name, "templates"):
		err = p.addChart(filepath.Join(p.dir, name), name)
	case entry.IsDir():
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), entry.Name()) && !p.inChart(name, "templates"):
		err = p.addKustomization(name)
	case search.HasKnownExtension(name):
		err = p.addFile(name)
	}
	if err != nil {
		p.leave(name, err)
	}
	return nil
}

func (p *planner) isChart(folder string) bool {
	_, err := os.Stat(filepath.Join(p.dir, folder, "Chart.yaml"))
	return err == nil
}

// inChart reports whether name lies under a chart's folder called part.
func (p *planner) inChart(name, part string) bool {
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if path.Base(folder) == part && p.isChart(path.Dir(folder)) {
			return true
		}
	}
	return false
}

// addChart plans for a chart and its subcharts. folder is its path from the top.
func (p *planner) addChart(dir, folder string) error {
	p.Read++
	chart, err := mirror.RewriteDir(p.cfg, dir, p.target)
	if err != nil {
		return err
	}
	// The links of the chart that the user has named are followed, as Helm does.
	leadsOutside := func(edit yamledit.Edit) bool { return p.leadsOutside(path.Join(folder, edit.Path)) }
	if folder != "." && slices.ContainsFunc(chart.Edits, leadsOutside) {
		return errChartOutside
	}
	for _, edit := range chart.Edits {
		edit.Path = path.Join(folder, edit.Path)
		p.Edits = append(p.Edits, edit)
	}
	p.Needs = append(p.Needs, chart.Needs...)
	var at config.Position
	if folder != "." {
		at.File = folder
	}
	for _, warning := range chart.Warnings {
		p.warn(at, "%s", warning)
	}
	return nil
}

// addFile reads a file if it is a helmfile or has the objects of a tool.
func (p *planner) addFile(name string) error {
	f, err := p.open(name)
	if err != nil && !strings.HasPrefix(path.Ext(name), ".y") {
		return nil // large JSON is data
	} else if err != nil {
		return err
	}
	content := f.decoded
	isTemplate := p.inChart(name, "templates")
	isBase := helmfile.MayBeBase(content) && !strings.Contains(path.Base(name), "values")
	switch {
	case !isTemplate && (isBase || helmfile.Is(tree.Path{Name: name}, content)):
		return p.addHelmfile(f)
	case !hasToolsObjects.Match(content) || !site.HasObjects(content):
		p.forget(f)
		return nil
	}
	masks := []yamledit.Mask{yamledit.Unmasked, helmfile.Blank}
	if isTemplate {
		masks = masks[1:]
	}
	if err := f.parse(masks...); err != nil && mayHaveLinks.Match(content) {
		return err
	}
	if f.text != nil {
		p.Read++
		p.addObjects(f.documents())
	}
	return nil
}
