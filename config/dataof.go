package config

import (
	"cmp"
	"path/filepath"
	"regexp"
)

var dataLine = regexp.MustCompile(`(?m)^data:.*`)

// DataOf returns the data folder of a config file that [Load] refuses. It reads that
// key's line alone, so that a mistake elsewhere does not hide where the daemon is.
func DataOf(file string) (string, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return "", err
	}
	l := newLoader()
	l.dir = filepath.Dir(file)
	text, readErr := l.read(file)
	root, err := parseDocument(file, dataLine.Find(text))
	if err = cmp.Or(readErr, err); err == nil {
		err = cmp.Or(l.decode(root), l.environment())
	}
	l.fillDefaults()
	return l.cfg.Data, err
}
