package bundle

import (
	"path/filepath"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// partsError names every part that is wrong, so that one trip can bring them all.
type partsError struct {
	missing, short, wrong []string

	// suspect is the first part, if it alone disagrees with all the others.
	suspect string
}

func (e partsError) Error() string {
	var problems []string
	describe := func(files []string, problem string) {
		names := make([]string, len(files))
		for i, file := range files {
			names[i] = filepath.Base(file)
		}
		if len(names) > 0 {
			subject := english.PluralWord(len(names), "part", "") + " " + english.WordSeries(names, "and")
			verb := english.PluralWord(len(names), "is", "are")
			problems = append(problems, subject+" "+verb+" "+problem)
		}
	}
	describe(e.missing, "missing")
	describe(e.short, "cut short or from another export")
	describe(e.wrong, "damaged or from another export")
	text := strings.Join(problems, ", and ")
	if e.suspect != "" {
		text += ", unless it is " + filepath.Base(e.suspect) + " that does not belong"
	}
	return text + "; copy " + english.PluralWord(e.count(), "it", "them") + " from the export, and import again"
}

func (e partsError) Is(target error) bool { return target == ErrIncomplete && len(e.wrong) == 0 }

func (e partsError) count() int { return len(e.missing) + len(e.short) + len(e.wrong) }
