package record

import (
	"regexp"
	"slices"
	"strings"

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
	commentedItem = regexp.MustCompile(`^ *(?:#+ *-|- *#) *(\{.*?(?:\}|, images:|, skipImages:)|\S+)`)
	chartKeys     = regexp.MustCompile(`, (images|skipImages):$`)
)

// commentedOut returns the items that stand in comments, each behind the key of its list.
func commentedOut(text []byte) map[string]bool {
	items := map[string]bool{}
	var key string
	for line := range strings.Lines(string(text)) {
		if match := listKey.FindStringSubmatch(line); match != nil {
			key = match[1]
		} else if match := commentedItem.FindStringSubmatch(line); match != nil {
			items[key+" "+chartKeys.ReplaceAllString(match[1], "}")] = true
		}
	}
	return items
}
