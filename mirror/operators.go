package mirror

import (
	"slices"

	"github.com/atoll/atoll/mirror/internal/discover/operators"
	"github.com/atoll/atoll/mirror/internal/discover/scan"
)

// Manifests finds the operators among objects that no chart renders. The zero value is empty.
type Manifests struct {
	install operators.Install
	files   []operators.Unit
	isFile  map[string]bool
}

// Workload is an object that runs pods, by its file, its kind and its name.
type Workload struct{ File, Title string }

// Add notes an object, which it does not alter. It returns what stands for that if it is a workload.
func (m *Manifests) Add(file string, fields map[string]any) Workload {
	if m.isFile == nil {
		m.isFile = map[string]bool{}
	}
	if !m.isFile[file] {
		m.isFile[file] = true
		m.files = append(m.files, operators.Unit{Path: file})
	}
	object := scan.Object{Fields: fields, Source: file}
	m.install.Note(object)
	return Workload{File: file, Title: object.Title()}
}

// Operators returns the workloads that may start images which no manifest shows.
func (m *Manifests) Operators() (workloads []Workload) {
	for _, controller := range m.install.Controllers(m.files) {
		images := ImagesIn(controller.Fields, nil).Images
		if !slices.ContainsFunc(images, func(image FoundImage) bool { return operators.IsComplete(image.Image) }) {
			workloads = append(workloads, Workload{File: controller.Source, Title: controller.Title()})
		}
	}
	return workloads
}
