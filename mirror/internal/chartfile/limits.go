package chartfile

import (
	"fmt"

	"github.com/atoll/atoll/registry/store"
)

// MaxSize bounds the compressed archive, and also all that it unpacks to, with
// nested archives counted together.
const MaxSize = store.MaxChartSize

const (
	maxDepth        = 16      // levels of subcharts
	maxFiles        = 50_000  // entries, folders included
	maxDependencies = 4096    // entries of all dependency lists and locks
	maxManifests    = 16      // of one chart: there are four names, but a tar stream may repeat them
	maxManifestSize = 1 << 20 // a Chart.yaml, requirements.yaml or lock, with its aliases expanded
)

// Remote schemas are only worth a warning, so what is past these limits is
// passed over rather than refused.
const (
	maxSchemaSize    = 5 << 20 // Helm 3 loads no larger file
	maxSchemaValues  = 150_000 // a decoded value takes up to a hundred times the size of its text
	maxSchemaURL     = 1024
	maxRemoteSchemas = 100
)

var (
	errTooLarge            = fmt.Errorf("the chart is larger than the limit of %d MiB, unpacked and with its subcharts", MaxSize>>20)
	errTooDeep             = fmt.Errorf("subcharts are nested deeper than the limit of %d levels", maxDepth)
	errTooManyFiles        = fmt.Errorf("the chart has more files than the limit of %d, with its subcharts", maxFiles)
	errTooManyDependencies = fmt.Errorf("the chart declares and locks more dependencies than the limit of %d, with its subcharts", maxDependencies)
	errTooManyManifests    = fmt.Errorf("the archive repeats Chart.yaml, requirements.yaml or their locks past the limit of %d files", maxManifests)
	errManifestTooLarge    = fmt.Errorf("the YAML is larger than the limit of %d MiB, with its aliases expanded", maxManifestSize>>20)
)

// usage is what one chart has taken of the limits. Subcharts share it: Helm
// gives each nested archive a fresh allowance, which bounds nothing.
type usage struct {
	bytes        int64
	files        int
	dependencies int
}

func (u *usage) addBytes(n int64) error {
	if n > MaxSize-u.bytes {
		return errTooLarge
	}
	u.bytes += n
	return nil
}

func (u *usage) addFile() error {
	u.files++
	if u.files > maxFiles {
		return errTooManyFiles
	}
	return nil
}

func (u *usage) addDependencies(n int) error {
	u.dependencies += n
	if u.dependencies > maxDependencies {
		return errTooManyDependencies
	}
	return nil
}
