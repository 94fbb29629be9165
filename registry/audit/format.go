package audit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"

	"github.com/atoll/atoll/config/problem"
)

// format is the version of the log's files. The package comment describes it.
const format = 1

// header is the first line of each file. In a segment it has only the format.
type header struct {
	Format int `json:"format"`
	// Started is when the log was begun.
	Started time.Time `json:"started,omitzero"`
	// Dropped holds the time of the last line that each class has lost to the bound.
	Dropped map[Class]time.Time `json:"dropped,omitempty"`
	// Unreadable counts the damaged lines that were left out when the file was written anew.
	Unreadable int `json:"unreadable,omitempty"`
}

// storedLine is a line in a file.
type storedLine struct {
	Line
	// Pending means that the change had not ended when the file was written.
	Pending bool `json:"pending,omitempty"`
}

// file is the head or a segment.
type file struct {
	header
	lines []storedLine
}

// parse counts what it cannot read, and keeps all else.
func parse(content []byte) (file, error) {
	var f file
	first, rest, _ := bytes.Cut(content, []byte("\n"))
	err := json.Unmarshal(first, &f.header)
	if f.Format > format {
		return file{}, problem.New("", "it has format %d, and this Atoll reads up to %d", f.Format, format).Fix("upgrade Atoll")
	}
	if err != nil || f.Format < 1 {
		f.header = header{}
		rest = content
	}
	for text := range bytes.Lines(rest) {
		var line storedLine
		if json.Unmarshal(text, &line) != nil || line.Time.IsZero() || line.Repo == "" {
			f.Unreadable++
			continue
		}
		line.Line = line.cleaned()
		f.lines = append(f.lines, line)
	}
	return f, nil
}

// encode returns one line of a file.
func encode[T header | storedLine](value T) ([]byte, error) {
	text, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding a line: %w", err)
	}
	return append(text, '\n'), nil
}
