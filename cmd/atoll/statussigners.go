package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/atoll/atoll/config/problem"
	"github.com/atoll/atoll/registry/signature"
)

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
