package chartfile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
)

const valuesYAML = "values.yaml"

// Templates returns the files under templates/ at the top of an archive, and its values.yaml as JSON,
// which is null if it has none. The values are held to the limit of a Chart.yaml.
func Templates(archive []byte) (templates []*chart.File, values json.RawMessage, err error) {
	used := new(usage)
	files, err := readArchive(archive, used, func(name string) bool {
		return name == valuesYAML || strings.HasPrefix(name, "templates/")
	})
	if err != nil {
		return nil, nil, err
	}
	for _, f := range files {
		if f.name == valuesYAML {
			values, err = asJSON(f.data, used)
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", valuesYAML, err)
			}
		} else if f.data != nil {
			templates = append(templates, &chart.File{Name: f.name, Data: bytes.TrimPrefix(f.data, []byte(utf8BOM))})
		}
	}
	return templates, values, nil
}

func asJSON(text []byte, used *usage) (values json.RawMessage, err error) {
	if err := (manifest{data: text}).check(used); err != nil {
		return nil, err
	}
	if err := decode(text, &values); err != nil {
		return nil, err
	}
	if string(values) == "null" {
		return json.RawMessage("{}"), nil // as Helm reads a file of comments
	}
	return values, nil
}
