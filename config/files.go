package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config/bom"
)

// MaxFileSize bounds the config, each file that it names, and any other text that is decoded here.
const MaxFileSize = 16 << 20

// ReadText reads a file that a person saved, in UTF-8 or in UTF-16 with a byte order
// mark. It returns UTF-8 with "\n" for line ends and no such mark. A byte that is not
// UTF-8 becomes U+FFFD, so that Latin-1 does no harm in a comment. A file with control
// characters, or with a mark further on, is an [*Error].
func ReadText(path string) ([]byte, error) {
	text, err := decodeFile(path)
	if err != nil {
		return nil, err
	}
	return text, checkText(path, text)
}

var plainLines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func decodeFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return decode(path, file)
}

// DecodeText is [ReadText] for a file that is open already. Errors call it name.
func DecodeText(name string, file io.Reader) ([]byte, error) {
	text, err := decode(name, file)
	if err != nil {
		return nil, err
	}
	return text, checkText(name, text)
}

func decode(path string, file io.Reader) ([]byte, error) {
	limited := &io.LimitedReader{R: file, N: MaxFileSize + 1}
	text, err := io.ReadAll(bom.Strip(limited))
	if err != nil {
		return nil, err
	}
	if limited.N == 0 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB; check that this is the right file", path, MaxFileSize>>20)
	}
	return []byte(plainLines.Replace(strings.ToValidUTF8(string(text), "\uFFFD"))), nil
}

func checkText(path string, text []byte) error {
	i := bytes.IndexFunc(text, notText)
	if i < 0 {
		return nil
	}
	r, _ := utf8.DecodeRune(text[i:])
	return positionOf(path, text, i).errorf("this line has the invisible character %U; remove it, and save the whole file as UTF-8", r)
}

// notText includes a byte order mark inside a file, which YAML would take for a part of a key.
func notText(r rune) bool {
	return unicode.IsControl(r) && !unicode.IsSpace(r) || r == '\uFEFF'
}

func positionOf(path string, text []byte, offset int) Position {
	return Position{File: path, Line: bytes.Count(text[:offset], []byte("\n")) + 1}
}

const notUTF8 = "this line has a character that is not in UTF-8; save the file as UTF-8"

func undecoded(s string) bool { return strings.ContainsRune(s, unicode.ReplacementChar) }

// checkVisible refuses the characters that come along unseen with text from a web page.
// It does not repeat s, which may be a password.
func checkVisible(s string) error {
	for _, r := range s {
		if r != ' ' && r != '\t' && unicode.In(r, unicode.Z, unicode.Cf, unicode.Cc) {
			return fmt.Errorf("it has the invisible character %U; retype it", r)
		}
	}
	return nil
}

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
