package merge

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// JSON merges into an object. What is generated has only lists of strings, and objects of
// strings. Such an object is one setting, so it is an error if the person has another.
func JSON(existing, last, wanted string) (string, error) {
	var old, fresh map[string]json.RawMessage
	if err := errors.Join(json.Unmarshal([]byte(cmp.Or(last, "{}")), &old), json.Unmarshal([]byte(cmp.Or(wanted, "{}")), &fresh)); err != nil {
		return "", err
	}
	keys, values, err := readObject(existing)
	if err != nil {
		return "", err
	}
	changed := false
	for _, key := range slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(old)), maps.Keys(fresh)))) {
		mergeValue := mergeList
		if bytes.HasPrefix(old[key], []byte("{")) || bytes.HasPrefix(fresh[key], []byte("{")) {
			mergeValue = mergeObject
		}
		value, err := mergeValue(values[key], old[key], fresh[key])
		switch {
		case err != nil:
			return "", fmt.Errorf("%s %w", key, err)
		case bytes.Equal(value, values[key]):
			continue
		case value == nil:
			keys = without(keys, []string{key})
		case values[key] == nil:
			keys = append(keys, key)
		}
		values[key] = value
		changed = true
	}
	if !changed {
		return existing, nil
	}
	return writeObject(keys, values)
}

// mergeList returns existing itself if nothing changes, and nil if the key is to go.
func mergeList(existing, last, wanted json.RawMessage) (json.RawMessage, error) {
	var have, old, fresh []string
	if errors.Join(decode(existing, &have), decode(last, &old), decode(wanted, &fresh)) != nil {
		return nil, errors.New("is not a list of strings")
	}
	switch list := slices.Concat(without(fresh, have), without(have, without(old, fresh))); {
	case slices.Equal(list, have):
		return existing, nil
	case len(list) == 0:
		return nil, nil
	default:
		return json.Marshal(list)
	}
}

// mergeObject is mergeList for an object.
func mergeObject(existing, last, wanted json.RawMessage) (json.RawMessage, error) {
	var have, old, fresh map[string]string
	if errors.Join(decode(existing, &have), decode(last, &old), decode(wanted, &fresh)) != nil {
		return nil, errors.New("is not an object of strings")
	}
	switch {
	case maps.Equal(have, fresh), maps.Equal(old, fresh) && len(have) > 0:
		return existing, nil
	case len(have) == 0, maps.Equal(have, old):
		return wanted, nil
	case wanted == nil:
		return existing, nil
	default:
		return nil, errors.New("has settings of your own, and Atoll's would take their place")
	}
}

// decode leaves value as it is for a key that is not there.
func decode[T any](text json.RawMessage, value *T) error {
	if text == nil {
		return nil
	}
	return json.Unmarshal(text, value)
}

func without(list, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(list), func(item string) bool { return slices.Contains(unwanted, item) })
}

// readObject keeps the order of the keys, and the spelling of the values.
func readObject(text string) (keys []string, values map[string]json.RawMessage, err error) {
	values = map[string]json.RawMessage{}
	if strings.TrimSpace(text) == "" {
		return nil, values, nil
	}
	err = json.Unmarshal([]byte(text), &values)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, nil, fmt.Errorf("line %d is not JSON, which has no comments and no comma at a list's end (%w)", 1+strings.Count(text[:syntax.Offset], "\n"), err)
	} else if err != nil || values == nil {
		return nil, nil, errors.New("it is not a JSON object")
	}
	keys, err = keysInOrder(text)
	if err == nil && len(keys) > len(values) {
		err = errors.New("it has a key twice")
	}
	return keys, values, err
}

func keysInOrder(object string) ([]string, error) {
	decoder := json.NewDecoder(strings.NewReader(object))
	if _, err := decoder.Token(); err != nil { // the opening brace
		return nil, err
	}
	var keys []string
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		if err := decoder.Decode(new(json.RawMessage)); err != nil {
			return nil, err
		}
		keys = append(keys, fmt.Sprint(key))
	}
	return keys, nil
}

func writeObject(keys []string, values map[string]json.RawMessage) (string, error) {
	var members [][]byte
	for _, key := range keys {
		name, err := json.Marshal(key)
		if err != nil {
			return "", err
		}
		members = append(members, fmt.Appendf(nil, "%s:%s", name, values[key]))
	}
	var text bytes.Buffer
	err := json.Indent(&text, fmt.Appendf(nil, "{%s}\n", bytes.Join(members, []byte(","))), "", "  ")
	return text.String(), err
}
