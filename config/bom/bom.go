// Package bom reads text that may begin with a byte order mark, as Windows tools write it.
package bom

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Strip returns r without a leading byte order mark. After a mark of UTF-16 it
// converts the text to UTF-8. All other bytes pass as they are.
func Strip(r io.Reader) io.Reader {
	return transform.NewReader(r, unicode.BOMOverride(transform.Nop))
}
