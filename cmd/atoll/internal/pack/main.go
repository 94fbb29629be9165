// Pack writes the Makefile's archives, so that they need no Docker and do not vary with a system's tar.
//
//	pack image OUTPUT BINARY TAG VERSION [LICENCE]...
//	pack archive OUTPUT BINARY [NAME=]FILE...
//
// The files of an archive bear the time SOURCE_DATE_EPOCH.
package main

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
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
	binary.Version = version
	binary.Licences = licences
	var archive bytes.Buffer
	if err := binary.WriteArchive(&archive, tag); err != nil {
		return err
	}
	return renameio.WriteFile(output, archive.Bytes(), 0o644)
}

// packArchive writes a tar.gz of one folder.
func packArchive(output, binary string, others []string) error {
	seconds, err := strconv.ParseInt(os.Getenv("SOURCE_DATE_EPOCH"), 10, 64)
	if err != nil {
		return fmt.Errorf("SOURCE_DATE_EPOCH must be the seconds since 1970: %w", err)
	}
	folder := strings.TrimSuffix(filepath.Base(output), ".tar.gz")
	var files []image.File
	for _, member := range append([]string{filepath.Base(binary) + "=" + binary}, others...) {
		name, source, _ := strings.Cut(member, "=")
		content, err := os.ReadFile(cmp.Or(source, name))
		if err != nil {
			return err
		}
		files = append(files, image.File{Name: filepath.Join(folder, name), Mode: 0o644, Time: time.Unix(seconds, 0), Content: content})
	}
	files[0].Mode = 0o755
	archive, err := image.Tar(files)
	if err != nil {
		return err
	}
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, err = w.Write(archive)
	if err := cmp.Or(err, w.Close()); err != nil {
		return err
	}
	return renameio.WriteFile(output, compressed.Bytes(), 0o644)
}
