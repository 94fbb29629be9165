package registry

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/atoll/atoll/registry/graph"
	"github.com/atoll/atoll/registry/store"
)

// From https://github.com/opencontainers/distribution-spec/blob/v1.1.1/spec.md#error-codes.
const (
	codeBlobUnknown         = "BLOB_UNKNOWN"
	codeDenied              = "DENIED"
	codeDigestInvalid       = "DIGEST_INVALID"
	codeManifestBlobUnknown = "MANIFEST_BLOB_UNKNOWN"
	codeManifestInvalid     = "MANIFEST_INVALID"
	codeManifestUnknown     = "MANIFEST_UNKNOWN"
	codeNameInvalid         = "NAME_INVALID"
	codeNameUnknown         = "NAME_UNKNOWN"
	codeSizeInvalid         = "SIZE_INVALID"
	codeTooManyRequests     = "TOOMANYREQUESTS"
	codeUnavailable         = "UNAVAILABLE" // distribution's own
	codeUnknown             = "UNKNOWN"
	codeUnsupported         = "UNSUPPORTED"
	codeUploadInvalid       = "BLOB_UPLOAD_INVALID"
	codeUploadUnknown       = "BLOB_UPLOAD_UNKNOWN"
)

// refusal is an error as a client is told it.
type refusal struct {
	status  int
	code    string
	message string
}

func refuse(status int, code, format string, args ...any) *refusal {
	return &refusal{status: status, code: code, message: fmt.Sprintf(format, args...)}
}

func (e *refusal) Error() string { return e.message }

func writeTextError(w http.ResponseWriter, e *refusal) { http.Error(w, e.message, e.status) }

func writeOCIError(w http.ResponseWriter, e *refusal) {
	type detail struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(e.status)
	_ = json.NewEncoder(w).Encode(map[string][]detail{"errors": {{e.code, e.message}}}) // the client has left
}

func classify(err error) *refusal {
	status, code := statusOf(err)
	return &refusal{status: status, code: code, message: err.Error()}
}

func statusOf(err error) (status int, code string) {
	switch {
	case errors.Is(err, store.ErrFull), errors.Is(err, store.ErrReserve):
		return http.StatusInsufficientStorage, codeUnknown
	case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrOtherWriter), errors.Is(err, ErrLeaderDown):
		return http.StatusServiceUnavailable, codeUnavailable
	case errors.Is(err, errUpstreamDenied), errors.Is(err, graph.ErrUnverified):
		return http.StatusForbidden, codeDenied
	case errors.Is(err, errUpstreamFailed):
		return http.StatusBadGateway, codeUnknown
	case errors.Is(err, store.ErrMismatch):
		return http.StatusBadRequest, codeDigestInvalid
	case errors.Is(err, store.ErrTooManyUploads):
		return http.StatusTooManyRequests, codeTooManyRequests
	case errors.Is(err, store.ErrUploadBusy):
		return http.StatusConflict, codeUploadInvalid
	default:
		return http.StatusInternalServerError, codeUnknown
	}
}

// orNotFound says what is missing if err is store.ErrNotFound, and else returns err.
func orNotFound(err error, code, format string, args ...any) error {
	if errors.Is(err, store.ErrNotFound) {
		return refuse(http.StatusNotFound, code, format, args...)
	}
	return err
}
