package compose

import (
	"bytes"
	"io/fs"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// The names that Compose looks for, in its order. Its cli package, which has them, reads the process's environment.
var (
	defaultNames  = []string{"compose.yaml", "compose.yml", "docker-compose.yml", "docker-compose.yaml"}
	overrideNames = []string{"compose.override.yml", "compose.override.yaml", "docker-compose.override.yml", "docker-compose.override.yaml"}
)

var topKeys = []string{"version", "name", "include", "services", "jobs", "models", "networks", "volumes", "secrets", "configs"}

var (
	composeName = regexp.MustCompile(`(^|[._-])compose([._-].*)?\.ya?ml$`)
	topKey      = regexp.MustCompile(`(?m)^([A-Za-z][\w.-]*):(\s|$)`)
	partsKey    = regexp.MustCompile(`(?m)^(services|include):`)
	imageKey    = regexp.MustCompile(`(?m)^\s+(image|build|extends):`)
	// otherTool matches a workflow, a task file, a manifest or a playbook that is only named after Compose.
	otherTool = regexp.MustCompile(`(?m)^("?on"?|tasks|apiVersion):|\A(\s*(#.*|---)\n)*\s*- `)
)

// Is reports whether a file is Compose's, by its name or its shape, and is not the override of another.
func Is(file tree.Path, text []byte) bool {
	name := file.Base()
	if slices.Contains(overrideNames, name) && isOverride(file) {
		return false
	}
	if slices.Contains(defaultNames, name) && !otherTool.Match(text) {
		return true
	}
	return composeName.MatchString(name) && partsKey.Match(text) && !otherTool.Match(text) || IsText(text)
}

// IsText reports whether text has the shape of a Compose file with a service that names an image.
func IsText(text []byte) bool {
	if !bytes.Contains(text, []byte("services")) || !hasOnlyTopKeys(text) {
		return false
	}
	documents, err := config.ParseDocuments("", text)
	if err != nil {
		return partsKey.Match(text) && imageKey.Match(text)
	}
	return slices.ContainsFunc(documents, namesImage)
}

func hasOnlyTopKeys(text []byte) bool {
	return !slices.ContainsFunc(topKey.FindAllSubmatch(text, -1), func(match [][]byte) bool { return !isTopKey(string(match[1])) })
}

func isTopKey(key string) bool { return slices.Contains(topKeys, key) || strings.HasPrefix(key, "x-") }

func namesImage(document *yaml.Node) bool {
	top := fieldsOf(document)
	for key := range top {
		if !isTopKey(key) {
			return false
		}
	}
	for _, service := range fieldsOf(top["services"]) {
		fields := fieldsOf(service)
		image := fields["image"]
		// A chart's values often have services too, whose image is a mapping.
		if image != nil && !isMapping(image) || fields["build"] != nil || fields["extends"] != nil {
			return true
		}
	}
	return false
}

func isMapping(node *yaml.Node) bool { return len(fieldsOf(node)) > 0 }

func firstFile(dir tree.Path, names []string) (tree.Path, bool) {
	for _, name := range names {
		if file := dir.Join(name); file.IsFile() {
			return file, true
		}
	}
	return tree.Path{}, false
}

func defaultFile(dir tree.Path) (tree.Path, bool) { return firstFile(dir, defaultNames) }

func withOverride(base tree.Path) []tree.Path {
	if override, ok := firstFile(base.Dir(), overrideNames); ok {
		return []tree.Path{base, override}
	}
	return []tree.Path{base}
}

func isOverride(file tree.Path) bool {
	base, ok := defaultFile(file.Dir())
	return ok && slices.Contains(withOverride(base), file)
}

// hasVariants reports whether a file such as compose.prod.yaml lies beside base, and may complete it.
func hasVariants(base tree.Path) bool {
	entries, _ := base.Dir().List() // base is read all the same
	return slices.ContainsFunc(entries, func(entry fs.DirEntry) bool {
		name := entry.Name()
		return composeName.MatchString(name) && !slices.Contains(defaultNames, name) && !slices.Contains(overrideNames, name)
	})
}
