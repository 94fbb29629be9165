package kustomize

import (
	"errors"
	"io/fs"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// found is what an entry names: a folder, or else the text of a file.
type found struct {
	folder tree.Path
	text   []byte
	origin site.Origin
}

func (f found) isFolder() bool { return f.folder.Tree != nil }

// open is the only way from an entry to a file, a folder or a URL.
func (l *loader) open(at site.Origin, name string, fetch fetcher) (found, error) {
	if l.stopped() {
		return found{}, errSkipped
	}
	local := l.dir.Join(name)
	if isRemote(name) && !local.IsFile() {
		return l.openRemote(at, name, fetch)
	}
	return l.openPath(local)
}

func (l *loader) openPath(path tree.Path) (found, error) {
	if l.scope.Excuses(site.At(path, 0)) {
		return found{}, errSkipped
	}
	info, err := path.Stat()
	if errors.Is(err, fs.ErrNotExist) {
		err = problem.Of(err).Fix("create it, correct the path, or add %q to skip", path.Name)
	}
	if err != nil {
		return found{}, err
	}
	if info.IsDir() {
		return found{folder: path}, nil
	}
	text, err := l.readFile(path)
	return found{text: text, origin: site.At(path, 0)}, err
}

func (l *loader) readFile(file tree.Path) ([]byte, error) {
	file.Use()
	if l.scope.Excuses(site.At(file, 0)) {
		return nil, errSkipped
	}
	return file.Text()
}

// openFile is open for an entry that cannot be a folder.
func (l *loader) openFile(at site.Origin, name string) (found, error) {
	return l.asFile(l.open(at, name, l.scope.ReadFile))
}

// openValues is openFile for what may be secret.
func (l *loader) openValues(at site.Origin, name string) (found, error) {
	return l.asFile(l.open(at, name, l.scope.Download))
}

func (l *loader) asFile(file found, err error) (found, error) {
	if file.isFolder() {
		return found{}, problem.New("", "%s is a folder", file.folder).Fix("name a file")
	}
	l.grow(size{bytes: len(file.text)})
	return file, err
}

// errorOrigin returns the place for an error of open: the file, if its content is at fault, or else the entry.
func (f found) errorOrigin(entry site.Origin) site.Origin {
	if f.origin.File == "" {
		return entry
	}
	return f.origin
}

func (l *loader) addResource(at site.Origin, name string) error {
	resource, err := l.open(at, name, l.scope.ReadFile)
	switch {
	case err != nil:
		l.leaveOut(resource.errorOrigin(at), err)
	case resource.isFolder():
		return l.addBase(at, resource.folder)
	default:
		l.addObjects(resource, l.checkObjects)
	}
	return nil
}

func (l *loader) addBase(at site.Origin, dir tree.Path) error {
	base, err := l.loadFolder(dir)
	if err != nil {
		return err
	}
	if base.component {
		return problem.New("", "%s is a Component", dir).Fix("list it under components")
	}
	if l.dir.Within(dir) {
		l.report(at, problem.New("", "kustomize takes no base that holds its overlay, as %s does", dir).
			Fix("move the base to a folder of its own"))
	}
	l.grow(base.size)
	l.add(at, func(s *set) error { return s.absorb(s.build(base)) })
	return nil
}

func (l *loader) addComponent(at site.Origin, name string) error {
	named, err := l.open(at, name, l.scope.ReadFile)
	if err != nil {
		return err
	}
	if !named.isFolder() {
		return problem.New("", "%s is no folder", named.origin.File).Fix("name the component's folder")
	}
	component, err := l.loadFolder(named.folder)
	if err != nil {
		return err
	}
	if !component.component && !component.partial {
		l.report(at, problem.New("", "%s is no Component", named.folder).Fix("give it that kind, or list it under resources"))
	}
	l.grow(component.size)
	l.add(at, func(s *set) error {
		s.run(component)
		return nil
	})
	return nil
}

// check returns those to keep of the objects that a document has.
type check func(at site.Origin, document *yaml.Node, objects []*site.Object) []*site.Object

func (l *loader) addObjects(file found, keep check) {
	objects := l.parseObjects(file, keep)
	l.grow(size{objects: len(objects), bytes: len(file.text)})
	l.add(file.origin, func(s *set) error {
		for _, o := range objects {
			s.insert(newObject(o.Fields, o.Origin))
		}
		return nil
	})
}

func (l *loader) parseObjects(file found, keep check) (objects []*site.Object) {
	documents, err := config.ParseDocuments(file.origin.File, file.text)
	l.leaveOut(file.origin, err)
	for _, document := range documents {
		at := file.origin
		at.Line = document.Line
		some, err := site.ObjectsOf(document, file.origin)
		if err == nil {
			some = keep(at, document, some)
		}
		l.leaveOut(at, err)
		objects = append(objects, some...)
	}
	return objects
}

// checkObjects reports what kustomize or a cluster would refuse in a file that is listed.
func (l *loader) checkObjects(at site.Origin, document *yaml.Node, objects []*site.Object) []*site.Object {
	kind := site.Field(document, "kind")
	blank := document.ShortTag() == "!!null" || document.Kind == yaml.MappingNode && len(document.Content) == 0
	if len(objects) == 0 && !blank && (kind == nil || !strings.HasSuffix(kind.Value, "List")) {
		l.leaveOut(at, problem.New("", "this document is no Kubernetes object").
			Fix("give it an apiVersion and a kind, or do not list its file"))
	}
	for _, o := range objects {
		if o.Get("metadata", "name") == nil && !strings.HasSuffix(o.Kind, "List") {
			at.Line = o.Origin.Line
			l.leaveOut(at, problem.New("", "this %s has no metadata.name, which kustomize needs", o.Kind).Fix("give it one"))
		}
	}
	return objects
}
