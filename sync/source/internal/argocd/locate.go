package argocd

import (
	"path"
	"regexp"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// helmFile is a file that Helm is given: one at a URL, one in a repository, or else one in the chart's archive.
type helmFile struct {
	// name is the URL, or the path as the source spells it.
	name  string
	isURL bool
	path  tree.Path
}

func (f helmFile) inChart() bool { return !f.isURL && f.path.Tree == nil }

func (f helmFile) String() string {
	switch {
	case f.isURL:
		return "the file at its URL" // which may hold a login
	case f.inChart():
		return site.Readable(f.name)
	}
	return site.Readable(f.path.String())
}

// locate takes a URL, a path from the chart's folder, /PATH from the repository's top, or $REF/PATH from another source's.
func (r *release) locate(name string) (helmFile, error) {
	first, rest, _ := strings.Cut(name, "/")
	if ref, ok := r.app.refSource(first); ok {
		top, err := r.app.refFiles(ref)
		rest = strings.TrimLeft(r.app.expand(r.src, rest), "/")
		return helmFile{name: rest, path: top.Join(rest)}, err
	}
	name = r.app.expand(r.src, name)
	scheme, _, hasScheme := strings.Cut(name, "://")
	switch {
	case scheme == "https" && hasScheme, scheme == "http" && hasScheme:
		return helmFile{name: name, isURL: true}, nil
	case hasScheme:
		return helmFile{}, problem.New("", "a file with the scheme %s needs a Helm plugin, and a source runs no program", scheme).
			Fix("keep a copy in the repository")
	case r.in == folder{}:
		return helmFile{name: path.Clean(strings.TrimLeft(name, "/"))}, nil
	case path.IsAbs(name):
		return helmFile{name: name, path: r.in.top.Join(strings.TrimLeft(name, "/"))}, nil
	}
	return helmFile{name: name, path: r.in.dir.Join(name)}, nil
}

// refSource returns the source that $REF stands for.
func (app *application) refSource(variable string) (l location, ok bool) {
	for _, fields := range app.Sources {
		if ref := site.Text(fields["ref"]); ref != "" && "$"+ref == variable {
			return location{RepoURL: site.Text(fields["repoURL"]), TargetRevision: site.Text(fields["targetRevision"])}, true
		}
	}
	return l, false
}

func (app *application) refFiles(l location) (tree.Path, error) {
	if site.IsUnknown(l.RepoURL) {
		app.warnUnknown(l.RepoURL, "the repository of the value files is not known, so the source's own is taken")
		return app.scope.Checkout()
	}
	if err := l.checkReplaced(); err != nil {
		return tree.Path{}, err
	}
	in, err := app.open(l)
	return in.top, err
}

var unknownName = regexp.MustCompile(`\$\{\w+\}`)

// warnUnknown says what was done about the placeholders in text, and repeats nothing else of it.
func (app *application) warnUnknown(text, consequence string) {
	names := strings.Join(unknownName.FindAllString(site.Readable(text), -1), " and ")
	app.scope.WarnShared(app.Origin, problem.New("", "%s", consequence).Fix("give %s under the source's vars", names))
}

func (r *release) read(file helmFile) ([]byte, error) {
	if file.isURL {
		text, _, err := r.app.scope.Download(r.app.Origin, file.name)
		return text, err
	}
	if err := site.CheckKnown("its file", file.name); err != nil {
		return nil, err
	}
	file.path.Use()
	return file.path.Text()
}
