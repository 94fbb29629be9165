package view

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Bounds of a [Query].
const (
	defaultLimit = 25
	maxLimit     = 500
	MaxSearch    = 2000 // takes in a kubelet's whole message
)

// Query holds the parameters that all routes share.
type Query struct {
	Page, Limit int

	// since is how new a verdict must be. It is the time of the request, unless a page is refreshing itself.
	since time.Time
	// before is where a page of the audit log ends.
	before time.Time

	text  string
	words []string
}

// QueryError is a mistake in a request's parameters.
type QueryError string

func (e QueryError) Error() string { return string(e) }

// ParseQuery reads the parameters q, page, limit, since and before.
func ParseQuery(values url.Values) (q Query, err error) {
	q.text = strings.TrimSpace(values.Get("q"))
	if len(q.text) > MaxSearch {
		return q, QueryError(fmt.Sprintf("the search is longer than the limit of %d bytes; use a part of the name", MaxSearch))
	}
	q.words = strings.Fields(strings.ToLower(q.text))
	q.Page, err = strconv.Atoi(cmp.Or(values.Get("page"), "1"))
	if err != nil || q.Page < 1 {
		return q, QueryError("page is not a page's number; count from 1")
	}
	q.Limit, err = strconv.Atoi(cmp.Or(values.Get("limit"), strconv.Itoa(defaultLimit)))
	if err != nil || q.Limit < 1 || q.Limit > maxLimit {
		return q, QueryError(fmt.Sprintf("limit is out of range; give a number from 1 to %d", maxLimit))
	}
	q.since, err = parseTime("since", values.Get("since"))
	if err != nil {
		return q, err
	}
	if now := time.Now().UTC(); q.since.IsZero() || q.since.After(now) {
		q.since = now
	}
	q.before, err = parseTime("before", values.Get("before"))
	return q, err
}

func parseTime(name, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		return t, QueryError(name + " is not a time; write it like 2026-01-31T12:00:00Z")
	}
	return t.UTC(), nil
}

// matches reports whether each word of the search is in one of texts.
func (q Query) matches(texts ...string) bool { return len(q.without(texts...).words) == 0 }

// without returns the search for the words that are in none of texts.
func (q Query) without(texts ...string) Query {
	q.words = slices.DeleteFunc(slices.Clone(q.words), func(word string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(strings.ToLower(text), word) })
	})
	return q
}

// byParts returns the search with each NAME:TAG taken as two words.
func (q Query) byParts() Query {
	q.words = strings.Fields(strings.ReplaceAll(strings.Join(q.words, " "), ":", " "))
	return q
}
