// Package sveltos reads the objects of Sveltos as its controllers would.
package sveltos

import "github.com/atoll/atoll/sync/source/internal/site"

// Readers has one for each type that installs something.
var Readers = map[site.Type]site.Reader{}
