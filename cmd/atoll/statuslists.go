package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/atoll/atoll/cmd/atoll/internal/control"
	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/signature"
	"github.com/atoll/atoll/sync/airgap"
)

// The text of a status shows this many items of each list, and versions of each repository. JSON has them all.
const (
	shownItems    = 40
	shownVersions = 6
)

// printList prints the start of a list under a heading, or nothing if it is empty.
func printList[T any](w io.Writer, heading string, items []T, printItem func(T)) {
	if len(items) == 0 {
		return
	}
	fmt.Fprintln(w)
	line(w, "%s", heading)
	for _, item := range items[:min(len(items), shownItems)] {
		printItem(item)
	}
	printUnshown(w, len(items)-shownItems)
}

func printUnshown(w io.Writer, count int) {
	if count > 0 {
		line(w, "  and %d more; --json lists them all", count)
	}
}

func printRepositories[T any](w io.Writer, heading string, repos []T, describe func(T) (name string, versions []string)) {
	if len(repos) == 0 {
		fmt.Fprintln(w)
		line(w, "%s: none", heading)
		return
	}
	printList(w, heading+":", repos, func(repo T) {
		name, versions := describe(repo)
		shown := strings.Join(versions[:min(len(versions), shownVersions)], ", ")
		if len(versions) > shownVersions {
			shown += fmt.Sprintf(" and %d more", len(versions)-shownVersions)
		}
		line(w, "  %s\t%s", name, cmp.Or(shown, "no tags"))
	})
}

func printStoredFiles(w io.Writer, files []control.StoredFile) {
	var total int64
	for _, file := range files {
		total += file.Size
	}
	heading := fmt.Sprintf("Files: %d (%s)", len(files), size(total))
	printList(w, heading, files, func(file control.StoredFile) {
		line(w, "  %s\t%s", file.URL, size(file.Size))
	})
}

// printSigners lists each signer with the start of what it has signed.
func printSigners(w io.Writer, entries []signature.Entry) {
	signed := map[string][]string{}
	for _, entry := range entries {
		for _, signer := range entry.Signers {
			signed[signer.String()] = append(signed[signer.String()], entry.Name)
		}
	}
	if len(signed) == 0 {
		return
	}
	fmt.Fprintln(w)
	line(w, "Signers:")
	for _, signer := range slices.Sorted(maps.Keys(signed)) {
		line(w, "  %s", signer)
		line(w, "    %s", problem.List(slices.Compact(signed[signer])))
	}
}

func printMisses(w io.Writer, misses []airgap.Miss) {
	printList(w, "Misses (atoll inventory passes these on):", misses, func(miss airgap.Miss) {
		line(w, "  %s\t%s", miss.Miss, humanize.Time(miss.Asked))
	})
}

// printInbox lists the files that need attention, and as many of the others as fit.
func printInbox(w io.Writer, files []airgap.InboxFile) {
	if len(files) == 0 {
		return
	}
	fmt.Fprintln(w)
	line(w, "Inbox:")
	var unshown int
	for i, file := range files {
		if i >= shownItems && len(file.Problems)+len(file.Warnings) == 0 {
			unshown++
			continue
		}
		line(w, "  %s\t%s %s", file.Name, file.State, moment(file.Since))
		for _, problem := range file.Problems {
			line(w, "  \t%s", problem)
		}
		for _, warning := range file.Warnings {
			line(w, "  \twarning: %s", warning)
		}
	}
	printUnshown(w, unshown)
}
