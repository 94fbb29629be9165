package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
	"github.com/urfave/cli/v2"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/airgap"
)

// partOrSums matches what follows a bundle's name in those of its files.
var partOrSums = regexp.MustCompile(`\.([0-9]{3}|sha256)$`)

// checkSBOMFlag refuses a place that will not do before the export, which may take hours.
func checkSBOMFlag(c *cli.Context, cfg *config.Config, opts airgap.ExportOptions) error {
	file := c.String("sbom")
	switch {
	case !opts.SBOM, file == "-" && !c.Bool("json"):
		return nil
	case file == "-":
		return misuse(c, "--sbom - and --json would both print to stdout; name a file for the SBOM")
	case file == "":
		return misuse(c, "--sbom needs a file, such as site.cdx.json, or - for stdout")
	}
	for _, other := range []string{cfg.File, cfg.Lock, opts.For, opts.SignKey} {
		if sameFile(file, other) {
			return misuse(c, "the SBOM would replace %s; give it another name", other)
		}
	}
	names := []string{filepath.Base(file), partOrSums.ReplaceAllString(filepath.Base(file), "")}
	for _, name := range names {
		if name == filepath.Base(opts.File) && sameFile(filepath.Dir(file), filepath.Dir(opts.File)) {
			return misuse(c, "the SBOM would replace a file of the bundle; give it another name")
		}
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return misuse(c, "%s is not a regular file; name a file for the SBOM, or - for stdout", file) // a rename would replace a device or a link
	}
	probe, err := renameio.NewPendingFile(file, renameio.WithTempDir(filepath.Dir(file)))
	if err != nil {
		return fmt.Errorf("writing %s: %w; name another file with --sbom", file, cmp.Or(errors.Unwrap(err), err))
	}
	return probe.Cleanup()
}

// writeSBOM follows an export that has succeeded. Where it fails, no SBOM of an earlier bundle stays.
func writeSBOM(file string, stdout io.Writer, sbom []byte) error {
	if file == "-" && len(sbom) > 0 {
		_, err := stdout.Write(sbom)
		return err
	}
	err := errors.New("the daemon made none; restart it with this version of Atoll")
	if len(sbom) > 0 {
		err = renameio.WriteFile(file, sbom, 0o666, renameio.WithTempDir(filepath.Dir(file)))
	}
	if err == nil {
		return nil
	}
	if file != "-" {
		_ = os.Remove(file) // the first error says more
	}
	return fmt.Errorf("the export is done, but for its SBOM, which the same command with --dry-run writes: %w", err)
}
