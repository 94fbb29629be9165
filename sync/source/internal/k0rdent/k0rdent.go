// Package k0rdent reads the objects of k0rdent as its controllers would.
package k0rdent

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{}
