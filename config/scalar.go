package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// scalar decodes a single value from its text, less the white space around it.
func scalar[T any](dst *T, parse func(string) (T, error)) decoder {
	return func(v value) error {
		text, err := v.text()
		if err == nil {
			*dst, err = parse(text)
		}
		if err != nil {
			return v.errorf("%v", err)
		}
		return nil
	}
}

// scalars decodes a list of single values.
func scalars[T any](dst *[]T, parse func(string) (T, error)) decoder {
	return list(func(v value) error {
		var item T
		err := scalar(&item, parse)(v)
		*dst = append(*dst, item)
		return err
	})
}

// literal decodes a value that may hold anything, if it is in quotes or a block.
func literal(dst *string) decoder {
	return func(v value) error {
		if v.quoted() {
			*dst = v.node.Value
			return nil
		}
		return scalar(dst, func(s string) (string, error) { return s, nil })(v)
	}
}

func (v value) quoted() bool {
	return v.node.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle|yaml.LiteralStyle|yaml.FoldedStyle) != 0 && !v.tagged()
}

// tagged reports whether YAML took the start of the value for a tag, as it does in "!=1.2".
func (v value) tagged() bool { return !strings.HasPrefix(v.node.ShortTag(), "!!") }

// text returns a single value, unless YAML reads it otherwise than it looks.
func (v value) text() (string, error) {
	text := strings.TrimSpace(v.node.Value)
	switch first, _ := utf8.DecodeRuneInString(text); {
	case v.node.Kind != yaml.ScalarNode:
		return "", errors.New("expected one value, not a list or a mapping; put it in quotes if it has brackets or a colon")
	case v.null():
		return "", errors.New("it has no value; give one or remove the key")
	case v.tagged(), text == "" && v.node.Style == yaml.FoldedStyle:
		return "", errors.New(`a leading "!" or ">" means something to YAML; put the value in quotes`)
	case first > unicode.MaxASCII && unicode.Is(unicode.Quotation_Mark, first):
		return "", fmt.Errorf(`it begins with %c, which is no quote to YAML; use " or '`, first)
	case strings.ContainsAny(text, "\t\n\r\a\b\f\v") && v.node.Style == yaml.DoubleQuotedStyle:
		return "", errors.New("in double quotes a backslash begins an escape; use single quotes")
	}
	return text, checkVisible(text)
}

var errNoText = errors.New("it is empty; give a value or remove the key")

func word(s string) (string, error) {
	if s == "" {
		return "", errNoText
	}
	return s, nil
}

// boolean takes YAML 1.1's words, as Helm does.
func boolean(s string) (bool, error) {
	switch strings.ToLower(s) {
	case "true", "yes", "y", "on":
		return true, nil
	case "false", "no", "n", "off":
		return false, nil
	default:
		return false, fmt.Errorf("%q is neither true nor false; write one of the two", s)
	}
}

func count(s string) (int, error) {
	n, err := strconv.Atoi(s)
	if err != nil || n < 1 {
		return 0, fmt.Errorf("%q is not a count; write a whole number from 1 up", s)
	}
	return n, nil
}

// ParseDuration reads a length of time, which may also be in days.
func ParseDuration(s string) (time.Duration, error) {
	text := s
	unit := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text = days + "h"
		unit = 24
	}
	const century = 100 * 365 * 24 * time.Hour
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 || d > century/unit {
		return 0, fmt.Errorf("%q is not a length of time; write it like 90s, 15m, 6h or 30d", s)
	}
	return d * unit, nil
}

func oneOf[T ~string](choices ...T) func(string) (T, error) {
	return func(s string) (T, error) {
		var names []string
		for _, choice := range choices {
			if strings.EqualFold(string(choice), s) {
				return choice, nil
			}
			names = append(names, string(choice))
		}
		return "", fmt.Errorf("unknown value %q; %s", s, useOneOf(names))
	}
}
