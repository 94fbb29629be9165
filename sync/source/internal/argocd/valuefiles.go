package argocd

import (
	"errors"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/mirror"
	"github.com/atoll/atoll/sync/source/internal/glob"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// valueFile is an entry of valueFiles, or a match of one.
type valueFile struct {
	helmFile
	optional bool
}

func (f valueFile) isGlob() bool { return !f.isURL && glob.Has(f.name) }

func (f valueFile) same(other valueFile) bool {
	return f.path == other.path && (f.path.Tree != nil || f.name == other.name)
}

// mergeValueFiles takes each file once. One that is named has that place, even if a pattern matches it earlier.
func (r *release) mergeValueFiles() {
	entries := r.valueFiles()
	var merged []valueFile
	for _, entry := range entries {
		files := []valueFile{entry}
		if entry.isGlob() {
			matches, err := r.matches(entry)
			r.app.report(err)
			files = slices.DeleteFunc(matches, func(match valueFile) bool { return slices.ContainsFunc(entries, match.same) })
		}
		for _, file := range files {
			if !slices.ContainsFunc(merged, file.same) {
				merged = append(merged, file)
				r.app.report(r.mergeFile(file))
			}
		}
	}
}

// helmSecrets matches what comes before the file's name: https://github.com/jkroepke/helm-secrets/wiki/ArgoCD-Integration
var helmSecrets = regexp.MustCompile(`^(secrets://\??|secrets\+(age|gpg)-import(-kubernetes)?://[^?]*\?+)`)

func (r *release) valueFiles() (files []valueFile) {
	for _, name := range r.src.Helm.ValueFiles {
		scheme := helmSecrets.FindString(name)
		file, err := r.locate(name[len(scheme):])
		if err != nil {
			r.app.report(err)
			continue
		}
		entry := valueFile{helmFile: file, optional: r.src.Helm.IgnoreMissingValueFiles || scheme != ""}
		if scheme != "" {
			r.app.warn(problem.New("", "the values in %s are encrypted, so they are unknown", file).
				Fix("list any image that they name under images"))
		}
		if entry.optional && site.IsUnknown(entry.name) {
			files = append(files, r.guess(entry)...)
		} else {
			files = append(files, entry)
		}
	}
	return files
}

// basePath matches a parameter that a path's first name follows at once. It is "" unless the files lie in a subfolder.
var basePath = regexp.MustCompile(`^\$\{\w+\}(\w[^$]*)$`)

// guess returns the files to read in place of an optional value file whose path is unknown.
func (r *release) guess(file valueFile) []valueFile {
	match := basePath.FindStringSubmatch(site.Readable(file.name))
	if match == nil || file.path.Tree == nil {
		r.app.warnUnknown(file.name, "the path of an optional value file is not known, so it is left out")
		return nil
	}
	r.app.warnUnknown(file.name, "the base path of the value files is not known, so none is taken")
	file.path.Name = path.Clean(strings.TrimSuffix(file.path.Name, path.Clean(file.name)) + match[1])
	file.name = match[1]
	return []valueFile{file}
}

func (r *release) matches(pattern valueFile) (files []valueFile, err error) {
	if pattern.inChart() {
		return nil, problem.New("", "Atoll does not match the pattern %s inside a repository's chart", pattern).Fix("name each file")
	}
	if err := site.CheckKnown("its value file", pattern.name); err != nil {
		return nil, err
	}
	paths, err := glob.Files(pattern.path, r.app.scope.Unresolved)
	if len(paths) == 0 && err == nil && !pattern.optional {
		return nil, problem.New("", "no file matches %s", pattern).Fix("correct it, or set ignoreMissingValueFiles")
	}
	for _, match := range paths {
		files = append(files, valueFile{helmFile: helmFile{name: match.Name, path: match}})
	}
	return files, err
}

func (r *release) mergeFile(file valueFile) error {
	if file.inChart() {
		return r.addChartsFile(file)
	}
	if r.app.scope.Skips(file.path) && r.app.scope.Excuses(site.At(file.path, 0)) {
		return nil
	}
	text, err := r.read(file.helmFile)
	switch {
	case file.optional && !file.isURL && errors.Is(err, fs.ErrNotExist):
		return nil
	case err != nil:
		return err
	}
	return r.values.MergeYAML(file.String(), text)
}

func (r *release) addChartsFile(file valueFile) error {
	if err := site.CheckKnown("its value file", file.name); err != nil {
		return err
	}
	r.endDocument()
	inChart := mirror.ValuesFile{Name: file.name, Before: len(r.rendering.Values), Optional: file.optional}
	r.rendering.ValuesFiles = append(r.rendering.ValuesFiles, inChart)
	return nil
}
