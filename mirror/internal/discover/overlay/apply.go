package overlay

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/resmap"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/atoll/atoll/mirror/internal/discover/given"
)

// batchSize bounds the objects of one run of kustomize, whose time grows with the square of their number.
const batchSize = 16

// indexAnnotation tells which object a result came from. JSON patches keep annotations with this prefix.
const indexAnnotation = "internal.config.kubernetes.io/atoll-index"

// Result is what became of one object.
type Result struct {
	// Object is nil if a patch has deleted it.
	Object map[string]any
	// Err quotes nothing of the object or the overlays.
	Err error
}

// Apply returns a result for each object, and alters none. It also says whether
// it has left out a replacement whose source is not among the objects.
func (overlays Overlays) Apply(objects []map[string]any) (results []Result, lacksSource bool) {
	var wanted []int
	for i, object := range objects {
		results = append(results, Result{Object: object})
		if matters(object) {
			wanted = append(wanted, i)
		}
	}
	size := batchSize
	if overlays.JoinObjects() {
		size = max(len(wanted), 1)
		overlays, lacksSource = overlays.withSourcesIn(objects)
	}
	for batch := range slices.Chunk(wanted, size) {
		overlays.applyTo(results, batch)
	}
	return results, lacksSource
}

// matters leaves out what kustomize would refuse, and the kinds that are large or many and start no pod.
func matters(object map[string]any) bool {
	id := idOf(object)
	passedOver := []string{"", "CustomResourceDefinition", "Role", "ClusterRole", "RoleBinding", "ClusterRoleBinding"}
	return id.Name != "" && !slices.Contains(passedOver, id.Kind)
}

// applyTo replaces the results at some indexes. If they fail together, it tries each alone,
// which shows the one at fault and gets past two that have one name.
func (overlays Overlays) applyTo(results []Result, batch []int) {
	var objects []map[string]any
	for _, i := range batch {
		objects = append(objects, results[i].Object)
	}
	changed, err := overlays.run(objects)
	switch {
	case err == nil:
		for n, i := range batch {
			results[i].Object = changed[n]
		}
	case len(batch) == 1 || overlays.JoinObjects():
		for _, i := range batch {
			results[i].Err = errors.New(given.Cause(rootCause(err).Error()))
		}
	default:
		for one := range slices.Chunk(batch, 1) {
			overlays.applyTo(results, one)
		}
	}
}

func rootCause(err error) error {
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return err
}

// run builds the overlays as folders in memory, each with the one before it as its resource.
func (overlays Overlays) run(objects []map[string]any) ([]map[string]any, error) {
	stream, err := numbered(objects)
	if err != nil {
		return nil, err
	}
	files := filesys.MakeFsInMemory()
	if err := files.WriteFile("/0/objects.yaml", stream); err != nil {
		return nil, err
	}
	resource := "objects.yaml"
	for i, k := range overlays {
		k.Resources = []string{resource}
		if err := write(files, fmt.Sprintf("/%d/kustomization.yaml", i), k); err != nil {
			return nil, err
		}
		resource = fmt.Sprintf("../%d", i)
	}
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(files, fmt.Sprintf("/%d", len(overlays)-1))
	if err != nil {
		return nil, err
	}
	return byIndex(built, len(objects))
}

func write(files filesys.FileSystem, name string, k types.Kustomization) error {
	text, err := json.Marshal(k)
	if err != nil {
		return err
	}
	return files.WriteFile(name, text)
}

// numbered returns a YAML stream of the objects, each with its index.
func numbered(objects []map[string]any) (stream []byte, err error) {
	for i, object := range objects {
		object = maps.Clone(object)
		copyField(copyField(object, "metadata"), "annotations")[indexAnnotation] = strconv.Itoa(i)
		text, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		stream = fmt.Appendf(stream, "---\n%s\n", text)
	}
	return stream, nil
}

// copyField puts a copy in place of the mapping under key, or else an empty one, and returns it.
func copyField(fields map[string]any, key string) map[string]any {
	own, _ := fields[key].(map[string]any)
	copied := map[string]any{}
	maps.Copy(copied, own)
	fields[key] = copied
	return copied
}

func byIndex(built resmap.ResMap, count int) ([]map[string]any, error) {
	objects := make([]map[string]any, count)
	for _, resource := range built.Resources() {
		annotations := resource.GetAnnotations()
		i, err := strconv.Atoi(annotations[indexAnnotation])
		if count == 1 {
			i = 0
		} else if err != nil || i < 0 || i >= count {
			return nil, errors.New("a patch replaces all annotations")
		}
		delete(annotations, indexAnnotation)
		if err := resource.SetAnnotations(annotations); err != nil {
			return nil, err
		}
		if err := convert(resource, &objects[i]); err != nil {
			return nil, err
		}
	}
	return objects, nil
}
