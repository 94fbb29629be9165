// Pack writes the Makefile's archives, so that they need no Docker and do not vary with a system's tar.
//
//	pack image OUTPUT BINARY TAG VERSION [LICENCE]...
//	pack archive OUTPUT BINARY [NAME=]FILE...
//
// The files of an archive bear the time SOURCE_DATE_EPOCH.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/atoll/atoll/cmd/atoll/internal/image"
)

func main() {
	if err := pack(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "pack:", err)
		os.Exit(1)
	}
}

func pack(args []string) error {
	switch {
	case len(args) >= 5 && args[0] == "image":
		return packImage(args[1], args[2], args[3], args[4], args[5:])
	case len(args) >= 3 && args[0] == "archive":
		return packArchive(args[1], args[2], args[3:])
	}
	return errors.New("expected image OUTPUT BINARY TAG VERSION, or archive OUTPUT BINARY [NAME=]FILE")
}

func packImage(output, path, tag, version string, licences []string) error {
	binary, err := image.ReadBinary(path)
	if err != nil {
		return err
	}
	binary.Version, binary.Licences = version, licences
	return replace(output, func(w io.Writer) error { return binary.WriteArchive(w, tag) })
}

func packArchive(output, binary string, files []string) error {
	seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil {
		return fmt.Errorf("SOURCE_DATE_EPOCH must be the seconds since 1970: %w", err)
	}
	a := archive{folder: strings.TrimSuffix(filepath.Base(output), ".tar.gz"), time: time.Unix(seconds, 0)}
	a.members = []member{{name: filepath.Base(binary), source: binary, mode: 0o755}}
	for _, file := range files {
		name, source, renamed := strings.Cut(file, "=")
		if !renamed {
			source = name
		}
		a.members = append(a.members, member{name: name, source: source, mode: 0o644})
	}
	return replace(output, a.write)
}

// replace gives the file at path what write writes, or leaves it as it was.
func replace(path string, write func(io.Writer) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o644))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only drops a temporary file
	if err := write(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
