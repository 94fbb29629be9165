package engine

import (
	"encoding/base64"
	"maps"
	"path"
	"strings"

	"github.com/gobwas/glob"
	"helm.sh/helm/v3/pkg/chart"
)

// files is the object .Files. Templates call its methods, and range over it.
type files map[string][]byte

func filesOf(c *chart.Chart) files {
	all := files{}
	for _, file := range c.Files {
		all[file.Name] = file.Data
	}
	return all
}

func (f files) Get(name string) string { return string(f[name]) }

func (f files) GetBytes(name string) []byte { return append([]byte{}, f[name]...) }

func (f files) Lines(name string) []string {
	if len(f[name]) == 0 {
		return []string{}
	}
	return strings.Split(strings.TrimSuffix(f.Get(name), "\n"), "\n")
}

// Glob takes a broken pattern to match every file, as Helm does.
func (f files) Glob(pattern string) files {
	matches := maps.Clone(f)
	matcher, err := glob.Compile(pattern, '/')
	if err == nil {
		maps.DeleteFunc(matches, func(name string, _ []byte) bool { return !matcher.Match(name) })
	}
	return matches
}

func (f files) AsConfig() string {
	return f.asData(func(content []byte) string { return string(content) })
}

func (f files) AsSecrets() string { return f.asData(base64.StdEncoding.EncodeToString) }

func (f files) asData(encode func([]byte) string) string {
	data := map[string]string{}
	for name, content := range f {
		data[path.Base(name)] = encode(content)
	}
	return orEmpty(encodeYAML)(data)
}
