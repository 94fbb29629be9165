package report

import (
	"fmt"
	"slices"
	"testing"
)

func expectLines(t *testing.T, warnings []Problem, want ...string) {
	t.Helper()
	var got []string
	for _, r := range GroupRepeats(warnings) {
		got = append(got, r.String())
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%q\nwant\n%q", got, want)
	}
}

func TestAWarningAboutManySubjectsIsOneLine(t *testing.T) {
	warnings := []Problem{{Subject: "config", Message: "it selects nothing"}}
	for i := range 200 {
		warnings = append(warnings, Problem{Subject: fmt.Sprint("r", i), Message: "it needs Git; reach it", Remedy: "reach it"})
	}
	expectLines(t, warnings, "config: it selects nothing", "r0, r1, r2, r3, r4 and 195 more: it needs Git; reach it (200 times)")
}

func TestAWarningAboutManyPlacesInAChartIsOneLine(t *testing.T) {
	var warnings []Problem
	for i := range 7 {
		warnings = append(warnings, Problem{Subject: "chart app 1.0.0", Message: fmt.Sprintf("it is not mirrored: Pod p%d; set it", i), Remedy: "set it"})
	}
	expectLines(t, warnings, "chart app 1.0.0: it is not mirrored: Pod p0, Pod p1, Pod p2, Pod p3, Pod p4 and 2 more; set it (7 times)")
}

func TestWarningsThatSaySomethingElseStayApart(t *testing.T) {
	warnings := []Problem{
		{Subject: "chart a", Message: "image x: not found"},
		{Subject: "chart a", Message: "image y: not found"},
		{Subject: "chart a", Message: "index: 401; log in"},
		{Subject: "chart a", Message: "index: 503; try again"},
		{Subject: "chart a", Message: "tag: gone; pin it", Remedy: "pin it"},
		{Subject: "chart a", Message: "tag: moved; force it", Remedy: "force it"},
		{Subject: "chart b", Message: "image x: forbidden"},
	}
	var want []string
	for _, p := range warnings {
		want = append(want, p.String())
	}
	expectLines(t, warnings, want...)
}
