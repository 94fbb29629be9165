package compose

import (
	"maps"
	"regexp"
	"strconv"

	"github.com/compose-spec/compose-go/v2/dotenv"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

func defaultEnvFiles(dir tree.Path) []tree.Path {
	if dir.Tree == nil {
		return nil
	}
	file := dir.Join(".env")
	if file.IsAbsent() || file.IsDir() {
		return nil
	}
	return []tree.Path{file}
}

// withEnvFiles adds the variables that env lacks. A later file outranks an earlier one.
func (p *project) withEnvFiles(env environment, files []tree.Path) environment {
	vars := map[string]string{}
	for _, file := range files {
		p.envFiles = append(p.envFiles, file)
		known := maps.Clone(vars)
		maps.Copy(known, env.vars)
		maps.Copy(vars, p.readEnvFile(file, known))
	}
	maps.Copy(vars, env.vars)
	return environment{dir: env.dir, vars: vars}
}

var (
	// assignment also matches a comment, with no name.
	assignment = regexp.MustCompile(`#.*|([\w.-]+)[ \t]*[=:][ \t]*("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|.*)`)
	errorLine  = regexp.MustCompile(`^line (\d+):`)
)

func (p *project) readEnvFile(file tree.Path, known map[string]string) map[string]string {
	text, err := file.Text()
	if err != nil {
		p.fail(site.At(file, 0), err)
		return nil
	}
	needed, err := neededFromOutside(string(text), known)
	if err != nil {
		p.fail(site.At(file, 0), err)
		return nil
	}
	vars, err := dotenv.UnmarshalBytesWithLookup(text, lookup(known, needed))
	if err != nil { // its text quotes the line
		match := append(errorLine.FindStringSubmatch(err.Error()), "", "")
		line, _ := strconv.Atoi(match[1])
		p.fail(site.At(file, line), problem.New("", "Compose cannot read this file of variables").
			Fix("write NAME=VALUE lines, and close each quote and brace"))
	}
	for name, value := range vars {
		if site.IsEncrypted([]byte(value)) {
			vars[name] = site.Unknown(name)
		}
	}
	return vars
}

// neededFromOutside is [neededIn] less the variables that the file sets. It also checks their sizes.
func neededFromOutside(text string, known map[string]string) (map[string]bool, error) {
	needed := neededIn(text)
	sizes := map[string]int{}
	var total int
	for _, match := range assignment.FindAllStringSubmatch(text, -1) {
		size, err := expandedSize(match[2], func(name string) int { return max(sizes[name], len(known[name])) })
		total += size
		if err != nil || total > maxExpanded {
			return nil, errTooLarge
		}
		sizes[match[1]] = size
		delete(needed, match[1])
	}
	return needed, nil
}
