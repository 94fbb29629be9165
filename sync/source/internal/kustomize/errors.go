package kustomize

import (
	"errors"
	"strings"

	"github.com/atoll/atoll/config/problem"
)

// errSkipped is for what the source's skip covers. It has been counted, and is not reported.
var errSkipped = errors.New("left out by skip")

var errCrashed = errors.New("crashed")

// catchPanic calls call, and turns a panic in kustomize into errCrashed, since the panic's text may quote a secret.
func catchPanic(call func() error) (err error) {
	defer func() {
		if recover() != nil {
			err = errCrashed
		}
	}()
	return call()
}

// causes has phrases of kustomize's errors, and what they mean. The rest of such an error may quote any value.
var causes = []struct{ phrase, meaning string }{
	{"doc is missing", "a path that it names is not there"},
	{"missing value", "a path that it names is not there"},
	{"nonexistent key", "a path that it names is not there"},
	{"invalid index", "an index is past the end of its list"},
	{"testing value", "its test operation fails"},
	{"Unexpected kind", "it has an unknown operation"},
	{"accumulated size increase", "it copies more than the limit of 1 MiB"},
	{"unable to find", "a field that it names is not there"},
	{"is missing for replacement source", "a field that it names is not there"},
	{"out of bounds", "its index is past the last part of the value"},
	{"delimiter option", "a field that it splits is no text"},
	{"wrong node kind", "a field has another type than kustomize expects"},
	{"expected sequence or mapping", "a field has another type than kustomize expects"},
	{"cannot decode", "a field has another type than its new value"},
	{"cannot construct", "a field has another type than its new value"},
	{"merge key", "an item of a list lacks the key that it is merged by"},
	{"unknown patch strategy", "it has an unknown $patch directive"},
	{"multiple possible referrals", "several objects have had a name that it refers to"},
	{"illegally repeats the key", "it has a key twice"},
	{"invalid literal source", "a literal is not KEY=VALUE"},
	{"must have a name", "it has no name"},
	{"missing metadata.name", "it has no metadata.name"},
	{"missing kind", "it has no kind"},
	{"empty item", "a list has an empty item"},
	{"behavior must be merge or replace", "an object has its name, and its behavior is not merge or replace"},
	{"could accept merge", "several objects have had its name"},
	{"conflicting fieldspecs", "two field specs differ only in create"},
	{"error parsing regexp", "a selector is no regular expression"},
}

// explain puts an error of kustomize's in words that repeat no value. what is like "its patch is not valid".
func explain(what string, err error) error {
	if err == nil {
		return nil
	}
	for _, cause := range causes {
		if strings.Contains(err.Error(), cause.phrase) {
			what += ": " + cause.meaning
			break
		}
	}
	return problem.New("", "%s", what).Fix("correct it; kustomize build tells more")
}
