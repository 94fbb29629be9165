// Package k3s reads the objects of k3s as its controllers would.
package k3s

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{}
