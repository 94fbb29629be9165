package kustomize

import (
	"bytes"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/sync/source/internal/site"
)

// decoded is a text and its documents.
type decoded struct {
	text      []byte
	documents []any
}

// decode reads the file that an entry names, or else its inline text, and reports a failure.
// kustomize gets no YAML that has not been through here, since it would expand any number of aliases.
func (l *loader) decode(at site.Origin, name, inline string) (d decoded, ok bool) {
	if name == "" {
		text := []byte(inline)
		documents, err := decodeDocuments(found{text: text})
		if err != nil {
			l.leaveOut(at, errInlineYAML)
		}
		return decoded{text: bytes.TrimSpace(text), documents: documents}, err == nil
	}
	file, err := l.openFile(at, name)
	if err == nil {
		d.text = file.text
		d.documents, err = decodeDocuments(file)
	}
	l.leaveOut(file.errorOrigin(at), err)
	return d, err == nil
}

var errInlineYAML = problem.New("", "its inline text is not valid YAML, or has aliases that expand too far").Fix("correct it")

// decodeDocuments leaves out the empty ones, and what SOPS adds.
func decodeDocuments(file found) (documents []any, err error) {
	nodes, err := config.ParseDocuments(file.origin.File, file.text)
	if err != nil {
		return nil, err
	}
	for _, node := range nodes {
		document, err := site.Value(node, file.origin.File)
		if err != nil {
			return nil, err
		}
		if fields, ok := document.(map[string]any); ok && site.IsEncrypted(file.text) {
			delete(fields, "sops")
		}
		if document != nil {
			documents = append(documents, document)
		}
	}
	return documents, nil
}
