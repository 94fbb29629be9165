package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/atoll/atoll/config/problem"
)

// Repeated is one line for people, which stands for Count warnings.
type Repeated struct {
	Subject string // the first few subjects, and how many more there are
	Message string
	Count   int
}

func (r Repeated) String() string {
	if r.Count == 1 {
		return r.Subject + ": " + r.Message
	}
	return fmt.Sprintf("%s: %s (%d times)", r.Subject, r.Message, r.Count)
}

// GroupRepeats folds the warnings that say the same, in the order of their first. Those of one subject that
// differ only after their last colon, as a chart's do in the places of its many releases, get a list there.
// Then those with the same message get a list of subjects.
func GroupRepeats(warnings []Problem) []Repeated {
	var lines []Repeated
	for _, same := range groupBy(warnings, withoutDetail) {
		lines = append(lines, joinDetails(same))
	}
	var folded []Repeated
	for _, same := range groupBy(lines, func(r Repeated) string { return r.Message }) {
		folded = append(folded, joinSubjects(same))
	}
	return folded
}

// statement is a warning less its detail.
type statement struct{ subject, lead, remedy string }

func withoutDetail(p Problem) statement {
	s, _ := cutDetail(p)
	return s
}

// cutDetail finds no detail where that could hide a remedy, which some messages have in their text.
func cutDetail(p Problem) (s statement, detail string) {
	const colon = ": "
	text := p.Text()
	i := strings.LastIndex(text, colon)
	if i < 0 || strings.Contains(text[i:], "; ") {
		return statement{subject: p.Subject, lead: p.Message}, ""
	}
	i += len(colon)
	return statement{subject: p.Subject, lead: text[:i], remedy: p.Message[len(text):]}, text[i:]
}

func joinDetails(same []Problem) Repeated {
	var details []string
	for _, p := range same {
		_, detail := cutDetail(p)
		details = append(details, detail)
	}
	s := withoutDetail(same[0])
	return Repeated{Subject: s.subject, Message: s.lead + problem.List(slices.Compact(details)) + s.remedy, Count: len(same)}
}

func joinSubjects(same []Repeated) Repeated {
	joined := Repeated{Message: same[0].Message}
	var subjects []string
	for _, r := range same {
		subjects = append(subjects, r.Subject)
		joined.Count += r.Count
	}
	joined.Subject = problem.List(subjects)
	return joined
}

// groupBy keeps the order of the groups' first items.
func groupBy[T any, K comparable](items []T, keyOf func(T) K) [][]T {
	var groups [][]T
	places := map[K]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, known := places[key]; !known {
			places[key] = len(groups)
			groups = append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}
