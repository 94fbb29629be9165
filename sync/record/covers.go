package record

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/naming"
)

// covers reports whether the recording selects e, now and after any later release upstream.
func (f *File) covers(key string, e Entry) bool {
	repo, _ := naming.ParseChartRepo(e.Repo) // a local chart has none
	switch key {
	case rehearsedKey:
		if e.Image != "" {
			return f.has.Rehearsed.HasImage(e.Image)
		}
		return f.has.Rehearsed.Has(repo, e.Name, e.Versions)
	case filesKey:
		name, _ := naming.ParseFile(e.URL) // it has been checked
		return slices.ContainsFunc(f.has.Files, func(file config.File) bool { return file.Name.Key() == name.Key() })
	case chartsKey:
		return slices.ContainsFunc(f.has.Charts, func(c config.Chart) bool {
			same := e.Digest != "" && c.Digest == e.Digest || e.Digest == "" && c.Versions.Keeps(e.Versions)
			return same && c.Repo.ChartName(c.Name) == repo.ChartName(e.Name)
		})
	}
	ref, _ := naming.ParseImage(e.Image) // it has been checked
	return slices.ContainsFunc(f.has.Images, func(image config.Image) bool {
		switch {
		case image.Ref.Path != ref.Path || image.Ref.Host != ref.Host:
			return false
		case ref.Digest != "":
			return image.Ref.Digest == ref.Digest
		}
		return image.Ref.Tag == ref.Tag || image.Ref.Reference() == "" && image.Versions.Keeps(ref.Tag)
	})
}

var (
	listKey       = regexp.MustCompile(`^(?:# *)?(charts|images|files|rehearsed):`)
	commentedItem = regexp.MustCompile(`^ *(?:#+ *-|- *#) *(.+)`)
)

// commentedOut returns the items of one line that stand in comments, by [Entry.keyIn].
func commentedOut(text []byte) map[string]bool {
	items := map[string]bool{}
	var key string
	for line := range strings.Lines(string(text)) {
		if match := listKey.FindStringSubmatch(line); match != nil {
			key = match[1]
		} else if match := commentedItem.FindStringSubmatch(line); match != nil {
			items[parseItem(match[1]).keyIn(key)] = true
		}
	}
	return items
}

// parseItem spells an image as record does. Words that follow it need no # of their own.
func parseItem(text string) Entry {
	if !strings.HasPrefix(text, "{") {
		text, _, _ = strings.Cut(text, " ")
	}
	var item yaml.Node
	if yaml.Unmarshal([]byte(text), &item) != nil || len(item.Content) == 0 {
		return Entry{}
	}
	e := entryOf(item.Content[0])
	if ref, err := naming.ParseImage(e.Image); err == nil {
		e.Image = ref.String()
	}
	return e
}
