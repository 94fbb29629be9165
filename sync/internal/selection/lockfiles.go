package selection

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

type lockedFile struct {
	URL    string `yaml:"url"`
	SHA256 string `yaml:"sha256"`
}

func (f lockedFile) addTo(l *Lock) error {
	name, err := naming.ParseFile(f.URL)
	if err != nil {
		return errors.New("a file has no valid URL")
	}
	file := config.File{Name: name}
	file.Digest, err = config.ParseSHA256(f.SHA256)
	switch other, repeated := l.files[name.Key()]; {
	case err != nil:
		return fmt.Errorf("file %s has no valid sha256", name)
	case repeated && other.Digest != file.Digest:
		return fmt.Errorf("file %s is pinned to two sums", name)
	}
	l.files[name.Key()] = file
	return nil
}

// Files returns the pinned plain files, sorted.
func (l *Lock) Files() (files []config.File) {
	if l == nil {
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(l.files)) {
		file := l.files[key]
		file.Position.File = l.File
		files = append(files, file)
	}
	return files
}

// FileDigest returns the content that an entry and the lock pin, or "" if neither does.
func (l *Lock) FileDigest(file config.File) (digest.Digest, error) {
	if !l.pinsImages() {
		return file.Digest, nil
	}
	locked, ok := l.files[file.Name.Key()]
	switch {
	case !ok:
		return "", l.lacks("this file")
	case file.Digest != "" && file.Digest != locked.Digest:
		return "", l.lacks(fmt.Sprintf("this file as %s, and pins %s", file.Digest, locked.Digest))
	}
	return locked.Digest, nil
}
