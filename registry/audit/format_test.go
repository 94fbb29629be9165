package audit

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

func FuzzAUsersTextStaysOneShortPrintableField(f *testing.F) {
	for _, text := range []string{"ann", "a\n{\"time\":\"2020-01-01T00:00:00Z\",\"repo\":\"forged\"}", "\x1b[2J\t\u202e\u2028\u009b\xff", strings.Repeat("é", 600)} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		line := Line{Time: time.Unix(1, 0).UTC(), Repo: "app", File: File{URL: text}}
		line.Actor.User = text
		line.Bundle.Name = text
		line = line.cleaned()
		stored, err := encode(storedLine{Line: line})
		must(t, err)
		read, err := parse(stored)
		if err != nil || len(read.lines) != 1 || read.lines[0].Line != line || bytes.Count(stored, []byte("\n")) != 1 {
			t.Fatalf("%q is read as %+v, %v", stored, read, err)
		}
		for field, limit := range map[string]int{line.File.URL: maxName, line.Actor.User: maxText, line.Bundle.Name: maxText} {
			if len(field) > limit || !utf8.ValidString(field) || strings.ContainsFunc(field, func(r rune) bool { return !strconv.IsPrint(r) }) {
				t.Errorf("%q is kept as %q", text, field)
			}
		}
	})
}

func FuzzDamageBeforeALineDoesNotHideIt(f *testing.F) {
	for _, text := range []string{"", `{"format":1}`, "{\"format\":1}\n{\"time\":", "\x00\x00\n\nnull"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, before string) {
		read, err := parse([]byte(before + "\n" + `{"time":"2026-01-01T00:00:00Z","repo":"last"}`))
		if err == nil && (len(read.lines) == 0 || read.lines[len(read.lines)-1].Repo != "last") {
			t.Errorf("got %+v", read)
		}
	})
}
