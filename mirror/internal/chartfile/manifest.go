package chartfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"unicode"
	"unicode/utf8"

	"helm.sh/helm/v3/pkg/chart"
	"sigs.k8s.io/yaml"

	"github.com/atoll/atoll/config/yamledit"
)

const utf8BOM = "\uFEFF"

// manifest is a file that lists dependencies: Chart.yaml, requirements.yaml or
// the lock of either.
type manifest struct {
	name string // one of those four
	path string // for people
	file *file
	data []byte // the file's content, with any edits so far
}

// check refuses a manifest that would take too much memory to decode. The YAML
// library limits the number of nodes that aliases stand for, but not their size.
func (m manifest) check(used *usage) error {
	if len(m.data) > maxManifestSize {
		return errManifestTooLarge
	}
	if !bytes.Contains(m.data, []byte("&")) || !bytes.Contains(m.data, []byte("*")) {
		return nil
	}
	doc, err := yamledit.Parse(m.data)
	if err != nil {
		return err
	}
	size := yamledit.ExpandedSize(doc.Root, maxManifestSize)
	if size > maxManifestSize {
		return errManifestTooLarge
	}
	return used.addBytes(int64(max(0, size-len(m.data))))
}

// decode reads YAML as Helm's loader does: by way of JSON, so that the case of
// keys is ignored and "version: 1.10" is 1.1.
func decode[T any](data []byte, into *T) error {
	err := yaml.Unmarshal(bytes.TrimPrefix(data, []byte(utf8BOM)), into)
	if err == nil {
		return nil
	}
	// The parser names no line for these.
	text, _ := yamledit.EncodingOf(data).NewDecoder().Bytes(data)
	if i := bytes.IndexFunc(text, func(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r) }); i >= 0 {
		line := bytes.Count(text[:i], []byte("\n")) + 1
		return fmt.Errorf("line %d has a byte that is not UTF-8 text, which Helm cannot read (%w); save the file as UTF-8", line, err)
	}
	return err
}

// loadMetadata decodes requirements.yaml over Chart.yaml, as Helm does for
// charts of every apiVersion.
func loadMetadata(manifests []manifest) (*chart.Metadata, error) {
	var metadata *chart.Metadata
	for _, name := range []string{chartYAML, requirementsYAML} {
		for _, m := range manifests {
			if m.name != name {
				continue
			}
			metadata = cmp.Or(metadata, new(chart.Metadata))
			if err := decode(m.data, metadata); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
			if name == chartYAML {
				metadata.APIVersion = cmp.Or(metadata.APIVersion, chart.APIVersionV1)
			}
		}
	}
	if metadata == nil {
		return nil, errors.New("there is no Chart.yaml, so this is not a chart")
	}
	if err := metadata.Validate(); err != nil {
		return nil, fmt.Errorf("%s: %w", chartYAML, err)
	}
	return metadata, nil
}

// parseLock returns nil for an empty file, which to Helm is no lock.
func parseLock(data []byte) (*chart.Lock, error) {
	lock := new(chart.Lock)
	err := decode(data, &lock)
	return lock, err
}

// lockEntries returns the entries of a lock that may be nil. An entry may be nil too.
func lockEntries(lock *chart.Lock) []*chart.Dependency {
	if lock == nil {
		return nil
	}
	return lock.Dependencies
}
