package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"
)

// ErrEmptyFile marks a secret's file with nothing in it, as it is for a moment while
// another program rewrites it.
var ErrEmptyFile = errors.New("is empty; put the secret in it")

// Secret is a value from the config, the environment or a file. At most one field is set.
type Secret struct {
	Value string
	Env   string // a variable's name
	File  string // may come and change after the config is loaded
}

// Read returns the value as it is now. That of a variable or a file loses the white
// space around it. No error repeats any of the value.
func (s Secret) Read() (string, error) {
	switch {
	case s.Env != "":
		value := strings.TrimSpace(os.Getenv(s.Env))
		if value == "" {
			return "", fmt.Errorf("the variable %s is empty or not set; set it where Atoll runs", s.Env)
		}
		return value, nil
	case s.File != "":
		return readSecret(s.File)
	default:
		return s.Value, nil
	}
}

func readSecret(path string) (string, error) {
	text, err := ReadText(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("%s %w", path, errMissing)
	} else if err != nil {
		return "", err
	}
	value := bytes.TrimSpace(text)
	secret := string(value)
	at := positionOf(path, text, bytes.Index(text, value))
	switch {
	case secret == "":
		return "", fmt.Errorf("%s %w", path, ErrEmptyFile)
	case hasInvalidUTF8(secret):
		return "", at.errorf(notUTF8)
	case json.Valid(value): // Google's registries take a service account's key for a password
		return secret, nil
	case strings.Contains(secret, "\n"):
		return "", at.errorf("more lines follow this one; leave only the secret in the file, with no comment")
	}
	if err := checkVisible(secret); err != nil {
		return "", at.errorf("%v", err)
	}
	return secret, nil
}

func (s Secret) sources() int { return countTrue(s.Value != "", s.Env != "", s.File != "") }

func countTrue(conditions ...bool) (n int) {
	for _, holds := range conditions {
		if holds {
			n++
		}
	}
	return n
}

// secretValue reads a secret that is written in the config. In quotes, it is taken as it is.
func secretValue(dst *string) decoder {
	return func(v value) error {
		if !v.quoted() && strings.HasPrefix(v.node.Value, "${") {
			return v.errorf("variables are not expanded; give the variable's name to %sEnv, or put the value in quotes", v.key)
		}
		if err := literal(dst)(v); err != nil {
			return err
		}
		if v.node.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			*dst = strings.TrimSpace(*dst) // a block ends with a line break
		}
		if *dst == "" {
			return v.errorf("%v", errNoText)
		}
		return nil
	}
}

func parseVariable(s string) (string, error) {
	if s == "" || strings.ContainsAny(s, "$%= ") {
		return "", errors.New("expected a variable's name alone; write it like REGISTRY_PASSWORD, with no $")
	}
	return s, nil
}
