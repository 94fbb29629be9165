// Package k0s reads the objects of k0s as its controllers would.
package k0s

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{}
