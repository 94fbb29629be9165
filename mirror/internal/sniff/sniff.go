// Package sniff tells what a download or a program's output holds, from its first bytes.
package sniff

import (
	"bytes"
	"io"
	"net/http"
	"strings"

	"github.com/atoll/atoll/config/bom"
)

// Text returns content without a byte order mark. After a mark of UTF-16 it is converted to UTF-8.
func Text(content []byte) []byte {
	text, _ := io.ReadAll(bom.Strip(bytes.NewReader(content))) // reading memory cannot fail
	return text
}

// IsHTML reports whether content begins as a web page does, such as a login page or a proxy's notice.
func IsHTML(content []byte) bool {
	return strings.HasPrefix(http.DetectContentType(Text(content)), "text/html")
}
