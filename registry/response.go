package registry

import (
	"encoding/json"
	"net/http"
	"strconv"

	"github.com/opencontainers/go-digest"
)

// The headers of a pull are set in the map itself, under their canonical names, and these values are shared.
// Header.Set would take a tenth of the time of a cached read's handler.
var (
	noSniff    = []string{"nosniff"}
	apiVersion = []string{"registry/2.0"}
	byteRanges = []string{"bytes"}
)

// setDigest says which content an answer has, and returns its ETag.
func setDigest(w http.ResponseWriter, d digest.Digest) (etag string) {
	etag = `"` + d.String() + `"`
	w.Header()["Docker-Content-Digest"] = []string{d.String()}
	w.Header()["Etag"] = []string{etag}
	return etag
}

func writeJSON[T any](w http.ResponseWriter, mediaType string, body T) error {
	content, err := json.Marshal(body)
	if err != nil {
		return err
	}
	writeBody(w, mediaType, content)
	return nil
}

func writeBody(w http.ResponseWriter, mediaType string, content []byte) {
	w.Header()["Content-Type"] = []string{mediaType}
	w.Header()["Content-Length"] = []string{strconv.Itoa(len(content))}
	_, _ = w.Write(content) // the client has left
}
