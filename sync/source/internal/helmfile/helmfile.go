package helmfile

import (
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// Read reports the releases of a helmfile and of those that it lists, in each of its environments.
func Read(s *site.Scope, file tree.Path) {
	if s.Excuses(site.At(file, 0)) {
		return
	}
	r := newReader(s)
	r.readFile(site.At(file, 0), file, environment{})
	r.report()
}

// ReadText is [Read] for a helmfile's text, or for what helmfile build printed. Paths start at dir, which may be zero.
func ReadText(s *site.Scope, text []byte, at site.Origin, dir tree.Path) {
	r := newReader(s)
	r.readSource(source{text: text, at: at, dir: dir}, environment{})
	r.report()
}

// Uses returns the bases and the helmfiles that a file names, and those that they name.
func Uses(file tree.Path) []tree.Path {
	r := newReader(nil)
	r.readFile(site.At(file, 0), file, environment{})
	var others []tree.Path
	for _, other := range r.helmfiles {
		if other != file && !slices.Contains(others, other) {
			others = append(others, other)
		}
	}
	return others
}

var topKeys = []string{
	"apiVersions", "bases", "chart", "commonLabels", "defaultInherit", "environments", "filepath", "helmBinary", "helmDefaults",
	"helmfiles", "hooks", "kubeContext", "kubeVersion", "kustomizeBinary", "llm", "lockFilePath", "missingFileHandler",
	"missingFileHandlerConfig", "namespace", "releases", "renderedvalues", "repositories", "templates", "values",
}

var (
	yamlName = regexp.MustCompile(`\.ya?ml(\.gotmpl)?$`)
	// topKey passes over a key that only holds an anchor.
	topKey   = regexp.MustCompile(`(?m)^([A-Za-z][\w-]*):(?:[ \t]+[^&\s]|[ \t]*$)`)
	chartKey = regexp.MustCompile(`[\s{,]chart:\s`)
	isList   = regexp.MustCompile(`\A(\s*(#.*|---)\n)*\s*- `)
)

// Is reports whether a file is a helmfile, by its name or its shape. One that only serves as a base is not.
func Is(file tree.Path, text []byte) bool {
	name := file.Base()
	if !yamlName.MatchString(name) {
		return false
	}
	known, others := keysOf(text)
	switch {
	case yamlName.ReplaceAllString(name, "") == "helmfile":
		// A workflow or a task file may be named after the tool.
		return installs(known) || others == 0 && !isList.Match(text)
	case strings.Contains(name, "helmfile"), file.Dir().Base() == "helmfile.d":
		return installs(known) || others == 0 && slices.Contains(known, "bases")
	}
	return IsText(text)
}

// IsText reports whether text has the shape of a helmfile, or of what helmfile build prints.
func IsText(text []byte) bool {
	known, others := keysOf(text)
	return installs(known) && others == 0 && (len(known) > 1 || known[0] == "helmfiles" || chartKey.Match(text))
}

// MayBeBase reports whether text has only helmfile's keys, and one of those that lead to charts.
func MayBeBase(text []byte) bool {
	known, others := keysOf(text)
	leads := func(key string) bool { return key == "repositories" || key == "templates" || key == "helmDefaults" }
	return others == 0 && slices.ContainsFunc(known, leads)
}

// keysOf returns the top-level keys that are helmfile's, and counts the others. text need not be valid.
func keysOf(text []byte) (known []string, others int) {
	for _, match := range topKey.FindAllSubmatch(text, -1) {
		switch key := string(match[1]); {
		case slices.Contains(topKeys, key):
			known = append(known, key)
		case !strings.HasPrefix(key, "x-"):
			others++
		}
	}
	return known, others
}

func installs(keys []string) bool {
	return slices.Contains(keys, "releases") || slices.Contains(keys, "helmfiles")
}
