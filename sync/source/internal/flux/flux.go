// Package flux reads the objects of Flux as its controllers would.
package flux

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{}
