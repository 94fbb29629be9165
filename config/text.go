package config

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"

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

func hasInvalidUTF8(s string) bool { return strings.ContainsRune(s, unicode.ReplacementChar) }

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
