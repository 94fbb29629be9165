package config

import (
	"bytes"
	"encoding/pem"
	"regexp"
)

var (
	pemBegin = []byte("-----BEGIN ")

	// Blocks are indented where they were copied from YAML.
	lineMargin = regexp.MustCompile(`(?m)^[\t\p{Zs}]+|[\t\p{Zs}]+$`)
)

// ReadPEM reads a file of certificates or keys as [ReadText] does, and returns its
// blocks in the plain form that Go's parsers take. Those pass over a damaged block in
// silence; here that, or a file with no block, is an [*Error].
func ReadPEM(path string) ([]byte, error) {
	text, err := decodeFile(path)
	if err != nil {
		return nil, err
	}
	return plainPEM(path, text)
}

func plainPEM(path string, text []byte) (plain []byte, err error) {
	text = lineMargin.ReplaceAll(text, nil)
	parts := bytes.Split(text, pemBegin)
	offset := len(parts[0])
	for _, part := range parts[1:] {
		whole := text[offset:][:len(pemBegin)+len(part)]
		block, rest := pem.Decode(whole)
		if block == nil {
			return nil, positionOf(path, text, offset).refuse("this PEM block is cut short or damaged", "copy it again, with BEGIN and END on lines of their own")
		}
		plain = append(append(plain, bytes.TrimSpace(whole[:len(whole)-len(rest)])...), '\n')
		offset += len(whole)
	}
	switch file := (Position{File: path}); {
	case len(plain) > 0:
		return plain, nil
	case len(bytes.TrimSpace(text)) == 0:
		return nil, file.refuse("the file is empty", "put the PEM text in it")
	case text[0] == 0x30: // an ASN.1 SEQUENCE
		return nil, file.refuse("the file is DER or PKCS #12, not PEM", "convert it with openssl x509 -inform DER, openssl pkey -inform DER or openssl pkcs12 -nodes")
	default:
		return nil, file.refuse("the file is not PEM", `it needs a block that starts with "-----BEGIN", in UTF-8`)
	}
}
