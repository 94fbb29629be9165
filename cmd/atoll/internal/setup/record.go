package setup

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/atoll/atoll/cmd/atoll/internal/setup/merge"
	"github.com/atoll/atoll/config"
)

const recordFormat = 1

// record is what was last generated for a folder, by which Atoll tells its settings from
// the user's. Its file has no extension, so that no client takes it for config.
type record struct {
	Format int               `json:"format"`
	Files  map[string]string `json:"files"`

	path string
}

func readRecord(dir, target string) (*record, error) {
	r := &record{path: filepath.Join(dir, ".atoll-setup-"+target)}
	text, err := config.ReadText(r.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return r, nil
	case err != nil:
		return nil, explain(err)
	}
	err = json.Unmarshal(text, r)
	if r.Format > recordFormat {
		return nil, fmt.Errorf("%s has format %d, and this Atoll reads up to %d; upgrade Atoll", r.path, r.Format, recordFormat)
	}
	if err != nil || r.Format < 1 || slices.ContainsFunc(slices.Collect(maps.Keys(r.Files)), func(name string) bool { return !filepath.IsLocal(name) }) {
		return nil, fmt.Errorf("%s is damaged; delete it, and take any old address of Atoll's out of the files yourself", r.path)
	}
	return r, nil
}

// withRetired returns files, and after them, with no content, those that are no longer generated.
func (r *record) withRetired(files []File) []File {
	all := slices.Clone(files)
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if !slices.ContainsFunc(files, func(f File) bool { return f.Path == name }) {
			all = append(all, File{Path: name})
		}
	}
	return all
}

func (r *record) replace(files []File) error {
	next := record{Format: recordFormat, Files: map[string]string{}}
	for _, file := range files {
		if file.Content != "" {
			next.Files[file.Path] = file.Content
		}
	}
	if maps.Equal(next.Files, r.Files) {
		return nil
	}
	text, err := json.MarshalIndent(next, "", "  ")
	if err != nil {
		return err
	}
	return writeFile(r.path, append(text, '\n'), nil)
}

// mergeInto returns what becomes of a file that holds something of the user's. It goes by
// the name, which is all that is known of a retired file.
func (f File) mergeInto(existing, last string) (string, error) {
	switch extension := path.Ext(f.Path); {
	case extension == ".toml":
		return merge.TOML(existing, last, f.Content)
	case extension == ".json":
		return merge.JSON(existing, last, f.Content)
	case f.handedOver != "":
		return merge.HandOver(existing, last, f.Content, f.handedOver)
	case extension == ".yaml" && strings.HasPrefix(f.Path, manifestPrefix):
		return merge.Resources(existing, last, f.Content)
	case extension == ".yaml" || extension == ".yml":
		return merge.YAML(existing, last, f.Content)
	default:
		return f.Content, nil // it is Atoll's alone
	}
}
