package bundle

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// ProvenanceSuffix ends the name of the file beside a chart's archive that is imported with it.
const ProvenanceSuffix = ".prov"

// errNoLayout is for a folder that may still hold charts.
var errNoLayout = errors.New("the folder has no index.json or manifest.json, so it holds no image, and no chart's .tgz either; " +
	"name a file or a folder in it, or pack a chart's folder with helm package")

// indexFiles only repeat what the archives say. The first is ChartMuseum's.
var indexFiles = []string{"index-cache.yaml", "index.yaml"}

// ChartFolder lists a folder of chart archives, such as ChartMuseum's storage. Its paths start at that folder.
type ChartFolder struct {
	Archives []ChartFile
	// Unreadable says why for each folder, archive or .prov file that cannot be imported.
	Unreadable map[string]error
	// Strays are the other files, but for hidden ones and indexes.
	Strays []string
}

// ChartFile is a file that is named like a chart's archive.
type ChartFile struct {
	Path       string
	Size       int64
	Provenance bool // there is one beside it
}

// readCharts is Read for a folder that has no layout.
func (r Reader) readCharts(ctx context.Context, folder string) (*Found, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	w := &chartWalk{root: root, ChartFolder: ChartFolder{Unreadable: map[string]error{}}, provenances: map[string]bool{}}
	err = fs.WalkDir(root.FS(), ".", func(name string, file fs.DirEntry, err error) error {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		return w.visit(name, file, err)
	})
	switch {
	case err != nil:
		return nil, err
	case len(w.Archives)+len(w.Unreadable) == 0:
		return nil, errNoLayout
	case len(r.Trusted) > 0:
		return nil, UntrustedError{}
	case r.onlyBundles:
		return nil, errNoBundle
	}
	w.pairProvenances()
	return &Found{Charts: &w.ChartFolder}, nil
}

type chartWalk struct {
	ChartFolder
	root        *os.Root
	provenances map[string]bool // by their archives
	entries     int
}

func (w *chartWalk) visit(name string, file fs.DirEntry, err error) error {
	w.entries++
	switch {
	case w.entries > maxEntries:
		return fmt.Errorf("it has more files than the limit of %d", maxEntries)
	case err != nil && name == ".":
		return err
	case err != nil:
		w.Unreadable[name] = err
	case file.IsDir():
		return w.visitFolder(name)
	case !strings.HasPrefix(file.Name(), ".") && !slices.Contains(indexFiles, file.Name()):
		w.visitFile(name, file)
	}
	return nil
}

// visitFolder keeps out of a chart's source, whose archives are only its dependencies.
func (w *chartWalk) visitFolder(name string) error {
	if name != "." && strings.HasPrefix(path.Base(name), ".") {
		return fs.SkipDir
	}
	if _, err := w.root.Lstat(path.Join(name, "Chart.yaml")); err == nil {
		w.Strays = append(w.Strays, name+"/")
		return fs.SkipDir
	}
	return nil
}

func (w *chartWalk) visitFile(name string, file fs.DirEntry) {
	archive, isProvenance := strings.CutSuffix(name, ProvenanceSuffix)
	if path.Ext(archive) != ".tgz" {
		w.Strays = append(w.Strays, name)
		return
	}
	info, err := w.root.Stat(name)
	switch {
	case err != nil && file.Type() == fs.ModeSymlink:
		w.Unreadable[name] = errors.New("it is a link that leads to no file inside the folder; copy the folder with cp -rL")
	case err != nil:
		w.Unreadable[name] = err
	case isProvenance:
		w.provenances[archive] = true
	default:
		w.Archives = append(w.Archives, ChartFile{Path: name, Size: info.Size()})
	}
}

// pairProvenances leaves out an archive whose .prov file cannot be read, since a later import would not add that.
func (w *chartWalk) pairProvenances() {
	for i, archive := range w.Archives {
		w.Archives[i].Provenance = w.provenances[archive.Path]
		delete(w.provenances, archive.Path)
	}
	for archive := range w.provenances {
		w.Strays = append(w.Strays, archive+ProvenanceSuffix)
	}
	slices.Sort(w.Strays)
	w.Archives = slices.DeleteFunc(w.Archives, func(archive ChartFile) bool {
		err := w.Unreadable[archive.Path+ProvenanceSuffix]
		if err != nil {
			delete(w.Unreadable, archive.Path+ProvenanceSuffix)
			w.Unreadable[archive.Path] = fmt.Errorf("its provenance file: %w", err)
		}
		return err != nil
	})
}
