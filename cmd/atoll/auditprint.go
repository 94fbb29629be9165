package main

import (
	"cmp"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/registry/audit"
)

func printAuditLines(w io.Writer, lines []audit.Line) {
	line(w, "TIME\tACTION\tBY\tNAME\tCHANGE")
	for _, l := range lines {
		line(w, "%s\t%s\t%s\t%s\t%s%s", auditTime(l.Time), l.Action, describeActor(l.Actor), word(l.Name()), describeChange(l), describeBundle(l.Bundle))
	}
}

func auditTime(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// word keeps a name from posing as several columns, or as Atoll's own words.
func word(text string) string {
	if strings.ContainsAny(text, ` "`) {
		return strconv.Quote(text)
	}
	return text
}

func describeActor(a audit.Actor) string {
	var who string
	switch {
	case a.Kind == audit.Client && a.User == "":
		who = "anonymous"
	case a.Kind == audit.Client:
		who = "client " + word(a.User)
	case a.User != "":
		who = "user " + word(a.User)
	default:
		who = string(a.Kind)
	}
	if a.SudoUser != "" {
		who += " (sudo by " + word(a.SudoUser) + ")"
	}
	if a.Address != "" {
		who += " at " + word(a.Address)
	}
	return who
}

// describeChange gives a plain file's content, which is what people know it by.
func describeChange(l audit.Line) string {
	from := shortDigest(cmp.Or(l.File.Old, l.Old))
	to := shortDigest(cmp.Or(l.File.New, l.New))
	var change string
	switch {
	case l.New == "":
		change = strings.TrimSpace("removed " + from)
	case l.Old == "":
		change = "added " + to
	default:
		change = "moved " + from + " -> " + to
	}
	if l.Tag == "" {
		change += " by digest"
	}
	if l.Retention != "" {
		change += ", for gc." + l.Retention
	}
	if l.Unconfirmed {
		change += " (unconfirmed)"
	}
	return change
}

func describeBundle(b audit.Bundle) string {
	switch {
	case b.Name == "":
		return ""
	case b.Signer == "":
		return ", from " + word(b.Name) + ", signer not checked"
	case b.KeyFile == "":
		return ", from " + word(b.Name) + ", signed by " + shortDigest(b.Signer)
	default:
		return ", from " + word(b.Name) + ", signed by " + word(b.KeyFile) + " (" + shortDigest(b.Signer) + ")"
	}
}

// shortDigest is as much as Docker shows.
func shortDigest(d digest.Digest) string {
	_, encoded, _ := strings.Cut(string(d), ":")
	return encoded[:min(len(encoded), 12)]
}
