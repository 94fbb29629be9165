package search

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/atoll/atoll/sync/source/internal/compose"
	"github.com/atoll/atoll/sync/source/internal/helmfile"
	"github.com/atoll/atoll/sync/source/internal/kustomize"
	"github.com/atoll/atoll/sync/source/internal/recording"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

var (
	extensions = []string{".yaml", ".yml", ".json", ".gotmpl"}

	hasPath      = regexp.MustCompile(`\b(path|copy)["']?\s*:`)
	hasInstaller = regexp.MustCompile(`(toolkit|extensions)\.fluxcd\.io|fluxcd\.controlplane\.io|argoproj\.io/v1`)

	hasJinjaStatement = regexp.MustCompile(`(?m)^\s*\{%`)
	mayInstall        = regexp.MustCompile(`(?i)image|chart|url|sourceRef`)
	hasTopKey         = regexp.MustCompile(`(?m)^\w[\w.-]*:(\s|$)`)
	hasKnownTopKey    = regexp.MustCompile(`(?m)^(kind|metadata|spec|data|items|services|include|releases|repositories|helmfiles|bases)\b`)
)

// walker finds the units of a search.
type walker struct {
	*Search
	scope *site.Scope
	// above holds the real names of the folders that lead to the present one, which is the last.
	above []tree.Path
}

// HasKnownExtension reports whether a file of this name is looked into.
func HasKnownExtension(name string) bool {
	return slices.Contains(extensions, strings.ToLower(path.Ext(name)))
}

func (w *walker) start(start tree.Path) {
	info, err := start.Stat()
	switch {
	case err != nil:
		w.fail(start, err)
	case info.IsDir():
		w.folder(start, start.Real(), nil)
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), start.Base()), start.Base() == "Chart.yaml":
		w.folder(start.Dir(), start.Dir().Real(), nil)
	case path.Ext(start.Name) == ".tgz":
		w.units = append(w.units, &unit{kind: chartUnit, path: start, real: start})
	default:
		w.file(start, start, true)
	}
}

func (w *walker) fail(p tree.Path, err error) {
	if n := len(w.unreadable); n == 0 || !errors.Is(w.unreadable[n-1].err, tree.ErrLimit) {
		w.unreadable = append(w.unreadable, unreadable{path: p, err: err})
	}
}

// folder walks dir. Inside the folder of a unit, which is owner, it looks only for pointers.
func (w *walker) folder(dir, realDir tree.Path, owner *unit) {
	if slices.ContainsFunc(w.above, func(passed tree.Path) bool { return passed.Within(realDir) }) {
		return // a symbolic link leads back up
	}
	w.above = append(w.above, realDir)
	defer func() { w.above = w.above[:len(w.above)-1] }()
	if owner == nil {
		owner = w.unitOf(dir, realDir)
	}
	entries, err := dir.List()
	if err != nil && owner == nil {
		w.fail(dir, err)
	}
	for _, entry := range entries {
		// Kubernetes mounts a volume's files as links into a hidden folder.
		if !strings.HasPrefix(entry.Name(), ".") && entry.Name() != "node_modules" && w.scope.Context().Err() == nil {
			w.entry(dir.Join(entry.Name()), realDir.Join(entry.Name()), entry, owner)
		}
	}
}

// unitOf adds and returns the unit that all of dir is, or nil.
func (w *walker) unitOf(dir, realDir tree.Path) *unit {
	u := &unit{path: dir, real: realDir}
	switch {
	case kustomize.Has(dir):
		u.kind = kustomizeUnit
	case site.IsChart(dir):
		u.kind = chartUnit
	default:
		return nil
	}
	w.units = append(w.units, u)
	return u
}

func (w *walker) entry(p, realPath tree.Path, entry fs.DirEntry, owner *unit) {
	isFolder := entry.IsDir()
	if entry.Type() == fs.ModeSymlink {
		realPath, isFolder = w.follow(p, owner)
	}
	switch {
	case !isFolder && !HasKnownExtension(p.Name):
	case w.scope.Skips(p):
		if owner == nil {
			w.units = append(w.units, &unit{kind: skippedUnit, path: p, real: realPath})
		}
	case isFolder:
		w.folder(p, realPath, owner)
	case owner == nil:
		w.file(p, realPath, false)
	default:
		text, _ := p.Text() // its owner reports it, if it needs it
		w.notePointers(owner, p, text)
		if owner.kind == kustomizeUnit && recording.IsMarked(text) { // no kustomization can list it
			w.units = append(w.units, &unit{kind: recordingUnit, path: p, real: realPath})
		}
	}
}

// file adds a file of a known kind. One that the source names by itself may have any name.
func (w *walker) file(p, realPath tree.Path, named bool) {
	isYAML := named || strings.HasPrefix(strings.ToLower(path.Ext(p.Name)), ".y")
	text, err := p.Text()
	u := &unit{path: p, real: realPath}
	switch {
	case err != nil && (isYAML || errors.Is(err, tree.ErrLimit)):
		w.fail(p, err)
		return
	case err != nil:
		return
	case named && recording.IsText(text), isYAML && recording.IsAmongOthers(p, text):
		u.kind = recordingUnit
	case helmfile.Is(p, text):
		u.kind = helmfileUnit
	case compose.Is(p, text):
		u.kind = composeUnit
	case !named && hasJinjaStatement.Match(text) && !mayInstall.Match(text) && isBroken(p, text):
		return
	case site.HasObjects(text) && (isYAML || path.Ext(p.Name) == ".json"):
		u.kind = manifestUnit
		w.notePointers(u, p, text)
	case isYAML && !isTemplate(text) && (named || !isOtherData(text)) && isBroken(p, text):
		u.kind = manifestUnit // it may be half of one, and reading it says what is wrong
	default:
		return
	}
	w.units = append(w.units, u)
}

// isOtherData reports whether text has keys, and nothing that a manifest, a helmfile or a Compose file would have.
func isOtherData(text []byte) bool {
	return hasTopKey.Match(text) && !hasKnownTopKey.Match(text) && !mayInstall.Match(text)
}

func isTemplate(text []byte) bool {
	return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%"))
}

func isBroken(file tree.Path, text []byte) bool {
	_, err := site.Parse(text, site.At(file, 0))
	return err != nil
}
