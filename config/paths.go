package config

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"regexp"

	"github.com/opencontainers/go-digest"
)

var errMissing = errors.New("does not exist; create it or correct the path")

// unreadable is the error for a file that no other file names.
func unreadable(path string, err error) error {
	if errors.Is(err, errMissing) {
		err = fmt.Errorf("the file %w", errMissing)
	}
	return Position{File: path}.errorf("%v", err)
}

// read returns a file's content, and notes the file as part of the configuration.
func (l *loader) read(path string) ([]byte, error) { return l.readWith(decodeFile, path) }

func (l *loader) readWith(readFile func(path string) ([]byte, error), path string) ([]byte, error) {
	if l.confined != nil {
		return l.confined(path)
	}
	l.files = append(l.files, path)
	text, err := readFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s %w", path, errMissing)
	}
	fmt.Fprintln(l.contents.Hash(), path, digest.FromBytes(text))
	return text, err
}

// notPlainPath matches what would be taken for the name of a folder, with data made under it.
var notPlainPath = regexp.MustCompile(`^~|\$[{A-Za-z]|%\w+%|^[A-Za-z]:/|\\`)

func (l *loader) path(s string) (string, error) {
	switch {
	case s == "":
		return "", errNoText
	case filepath.IsAbs(s):
		return s, nil
	case notPlainPath.MatchString(s):
		return "", fmt.Errorf(`%q has a "~", a variable, a drive or a backslash; write the whole path, with "/"`, s)
	}
	return filepath.Join(l.dir, s), nil
}

// pathNotURL is path that refuses a URL with a fixed message, since the URL may hold a password.
func (l *loader) pathNotURL(s, refusal string) (string, error) {
	if looksLikeURL(s) {
		return "", errors.New(refusal)
	}
	abs, err := l.path(s)
	return filepath.Clean(abs), err
}

// file is path for a file that must be readable now.
func (l *loader) file(s string) (string, error) {
	path, err := l.path(s)
	if err != nil {
		return "", err
	}
	_, err = l.read(path)
	return path, err
}

// optionalFile is path for a file that may be written later.
func (l *loader) optionalFile(s string) (string, error) {
	path, err := l.path(s)
	if err == nil {
		_, _ = l.read(path) // whoever uses the file reports on it
	}
	return path, err
}

// content reads the file that a value names, and hands it to parse, whose errors name that file.
func (l *loader) content(parse func(path string, text []byte) error) decoder {
	return l.contentWith(decodeFile, parse)
}

func (l *loader) contentWith(readFile func(path string) ([]byte, error), parse func(path string, content []byte) error) decoder {
	return func(v value) error {
		var path string
		if err := scalar(&path, l.path)(v); err != nil {
			return err
		}
		text, err := l.readWith(readFile, path)
		if err != nil {
			return v.errorf("%v", err)
		}
		return parse(path, text)
	}
}
