package discover

import (
	"slices"
	"strings"
)

// unseen is what a chart starts whose images no render shows.
type unseen struct {
	phrases []string
	certain bool
}

func (u *unseen) add(phrase string) {
	u.certain = true
	u.suspect(phrase)
}

func (u *unseen) suspect(phrase string) {
	if !slices.Contains(u.phrases, phrase) {
		u.phrases = append(u.phrases, phrase)
	}
}

// String returns one sentence for all of it, or "".
func (u *unseen) String() string {
	if len(u.phrases) == 0 {
		return ""
	}
	verb := "may start"
	if u.certain {
		verb = "starts"
	}
	return "it " + verb + " images that no render shows: " + strings.Join(u.phrases, ", and ")
}
