package config

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/opencontainers/go-digest"
	"go.yaml.in/yaml/v4"

	"github.com/atoll/atoll/config/naming"
)

// File is one entry of files, or one line of a list of files.
type File struct {
	Position Position
	Name     naming.File
	// Digest, if set, is the only content that is taken.
	Digest digest.Digest
	// Template has what the entry says of the images and charts that a YAML file names, as a [Source]'s has.
	Template Chart
}

// DefaultFile returns the entry of a file that is named by its URL alone.
func DefaultFile(name naming.File, at Position) File {
	return File{Position: at, Name: name, Template: Chart{Position: at, Images: ImagesNeeded}}
}

// FileAt returns the entry of files that is served at the same path as name, if there is one.
func (c *Config) FileAt(name naming.File) (File, bool) {
	i, ok := c.fileIndex[name.Key()]
	if !ok {
		return File{}, false
	}
	return c.Files[i], true
}

func (l *loader) plainFile(v value) error {
	file := DefaultFile(naming.File{}, v.position())
	if v.node.Kind == yaml.ScalarNode {
		if err := scalar(&file.Name, l.fileURL)(v); err != nil {
			return err
		}
		return l.addFile(file)
	}
	var listFile value
	err := fields{
		"url":         scalar(&file.Name, l.fileURL),
		"sha256":      scalar(&file.Digest, ParseSHA256),
		"list":        keep(&listFile),
		"images":      scalar(&file.Template.Images, oneOf(ImagesNeeded, ImagesAll, ImagesNone)),
		"skipImages":  scalars(&file.Template.skipImages, parseImageGlob),
		"extraImages": l.extraImagesByName(&file.Template.ExtraImagesByName),
		"skip":        scalars((*[]string)(&file.Template.Skip), ParseSkip),
	}.decode(v)
	hasURL := file.Name != naming.File{}
	switch {
	case err != nil:
		return err
	case file.Template.Images == ImagesNone && len(file.Template.ExtraImagesByName) > 0:
		return v.errorf("%v", errNoRender)
	case listFile.node != nil && (hasURL || file.Digest != ""):
		return v.errorf("list takes no url or sha256; move those to an entry of their own")
	case listFile.node != nil:
		return l.content(l.fileList(file.Template))(listFile)
	case !hasURL:
		return v.errorf("an entry is a URL, or has url or list, like {list: files.list}")
	}
	return l.addFile(file)
}

// listComment leaves a "#" inside a URL alone.
var listComment = regexp.MustCompile(`(^|\s)#.*`)

// fileList adds the URLs in a file, one a line.
func (l *loader) fileList(template Chart) func(path string, text []byte) error {
	return func(path string, text []byte) error {
		if err := checkList(path, text, "URLs"); err != nil {
			return err
		}
		for i, line := range strings.Split(string(text), "\n") {
			line = strings.TrimSpace(listComment.ReplaceAllString(line, ""))
			if line == "" {
				continue
			}
			at := Position{File: path, Line: i + 1}
			name, err := l.fileURL(line)
			if err != nil {
				return at.errorf("%v", err)
			}
			template.Position = at
			if err := l.addFile(File{Position: at, Name: name, Template: template}); err != nil {
				return err
			}
		}
		return nil
	}
}

// fileURL does not repeat the URL, which may hold a password or a token.
func (l *loader) fileURL(s string) (naming.File, error) {
	switch {
	case strings.Contains(s, "{{") || strings.Contains(s, "${"):
		return naming.File{}, errors.New("the URL has a variable that was not filled in; write its value")
	case strings.ContainsAny(s, " \t"):
		return naming.File{}, errors.New("the URL has a space; write one URL alone, with %20 for a space in it")
	case strings.Contains(s, "#sha256="):
		return naming.File{}, errors.New("a sum behind # would not be checked; write the entry as {url: URL, sha256: SUM}")
	case hasInvalidUTF8(s):
		return naming.File{}, errors.New(notUTF8)
	}
	if err := checkVisible(s); err != nil {
		return naming.File{}, err
	}
	name, err := naming.ParseFile(s)
	if err != nil {
		return name, err
	}
	l.listURL(name.Host(), s)
	return name, nil
}

// addFile merges the entries of one URL, so that one can pin or excuse a line of a list.
func (l *loader) addFile(file File) error {
	c := l.cfg
	i, repeated := c.fileIndex[file.Name.Key()]
	if !repeated {
		c.fileIndex[file.Name.Key()] = len(c.Files)
		c.Files = append(c.Files, file)
		return nil
	}
	first := &c.Files[i]
	switch {
	case first.Name != file.Name:
		return file.Position.errorf("%s is also at %s with another scheme, query or escapes, and Atoll serves one file at %s; keep one of them",
			file.Name, first.Position, file.Name.Served())
	case first.Digest != "" && file.Digest != "" && first.Digest != file.Digest:
		return file.Position.errorf("%s is also at %s with another sha256; keep one of them", file.Name, first.Position)
	}
	if file.Digest != "" {
		first.Digest = file.Digest
	}
	if file.Template.Images != ImagesNeeded {
		first.Template.Images = file.Template.Images
	}
	if file.Template.ExtraImagesByName != nil {
		first.Template.ExtraImagesByName = file.Template.ExtraImagesByName
	}
	first.Template.skipImages = slices.Concat(first.Template.skipImages, file.Template.skipImages)
	first.Template.Skip = slices.Concat(first.Template.Skip, file.Template.Skip)
	return nil
}

// ParseSHA256 reads a file's sum, with or without "sha256:" and in any case.
func ParseSHA256(s string) (digest.Digest, error) {
	d := digest.NewDigestFromEncoded(digest.SHA256, strings.TrimPrefix(strings.ToLower(s), "sha256:"))
	if d.Validate() != nil {
		return "", fmt.Errorf("%q is not a SHA-256 sum; write its 64 digits alone, as sha256sum prints them", s)
	}
	return d, nil
}
