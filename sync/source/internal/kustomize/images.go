package kustomize

import (
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/builtins" //nolint:staticcheck // the only way to kustomize's transformers
	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"
)

// imageList finds the entries that may bear on an object, so that not each is tried on each.
type imageList struct {
	entries []types.Image
	// byName has the indexes of the entries. Those whose names are regular expressions are under "".
	byName map[string][]int
}

func newImageList(entries []types.Image) imageList {
	list := imageList{entries: entries, byName: map[string][]int{}}
	for i, entry := range entries {
		name, _, _ := util.SplitImageName(entry.Name)
		if literal(strings.ReplaceAll(entry.Name, ".", "")) == "" { // a dot alone is meant as a dot
			name = ""
		}
		list.byName[name] = append(list.byName[name], i)
	}
	return list
}

// next returns the first index from start on whose entry may match a value in o, or else the number of entries.
func (list imageList) next(o *object, start int) int {
	first := len(list.entries)
	consider := func(value string) {
		name, _, _ := util.SplitImageName(value)
		indexes := list.byName[name]
		if i, _ := slices.BinarySearch(indexes, start); i < len(indexes) {
			first = min(first, indexes[i])
		}
	}
	consider("")
	eachValue(o.YNode(), consider)
	return first
}

func (s *set) setImages(list imageList, specs types.FsSlice) error {
	s.forCharts.Images = list.entries
	return s.change("its images", s.all(), func(o *object) error {
		// An entry sees the names that those before it have set.
		for i := list.next(o, 0); i < len(list.entries); i = list.next(o, i+1) {
			t := builtins.ImageTagTransformerPlugin{ImageTag: list.entries[i], FieldSpecs: specs}
			if err := t.Transform(o.alone()); err != nil {
				return err
			}
		}
		return nil
	})
}
