package bundle

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"regexp"

	"github.com/opencontainers/go-digest"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"
)

var partSuffix = regexp.MustCompile(`\.[0-9]{3}$`)

// WholeName reverses [PartName]. It returns any other name as it is, and false.
func WholeName(file string) (whole string, isPart bool) {
	whole = partSuffix.ReplaceAllString(file, "")
	return whole, whole != file
}

// firstPart returns where to begin, given a bundle's name or that of any of its parts.
func firstPart(name string) string {
	whole, isPart := WholeName(name)
	info, err := os.Stat(name)
	if err == nil && (!isPart || info.IsDir()) {
		return name
	}
	if _, err := os.Stat(PartName(whole, 1)); err != nil && !isPart {
		return name
	}
	return PartName(whole, 1)
}

// joinedParts reads a split bundle as one stream, and checks each part at its end.
type joinedParts struct {
	whole string
	parts []listedPart
	head  int64 // the bytes of the first part that its digest leaves out

	current  int // all before it have been checked
	file     *os.File
	stream   io.Reader
	verifier digest.Verifier
	wrong    []string
}

// openParts returns nil unless file is the first of several parts.
func openParts(file *os.File, size int64) (*joinedParts, error) {
	whole, isPart := WholeName(file.Name())
	if !isPart {
		return nil, nil // parts that were joined with cat still hold their list
	}
	start := io.NewSectionReader(file, 0, size)
	e, err := firstEntry(start)
	var content []byte
	if err == nil && e.name == partsFile {
		content, err = e.bytes(maxPartsSize)
	}
	if errors.Is(err, ErrIncomplete) {
		return nil, partsError{short: []string{file.Name()}}
	}
	var list partList
	if err != nil || decodeJSON(partsFile, content, &list) != nil || !list.valid() {
		return nil, partsError{wrong: []string{file.Name()}}
	}
	j := &joinedParts{whole: whole, parts: list.Parts}
	j.head, _ = start.Seek(0, io.SeekCurrent) // it is within the section
	return j, j.checkSizes()
}

// firstEntry returns what a plain tar begins with, apart from the mark of an OCI layout.
func firstEntry(file io.Reader) (entry, error) {
	entries := newTarEntries(mapErrors{file, needTrailer})
	e, err := entries.next()
	if err == nil && e.name == ocispec.ImageLayoutFile {
		return entries.next()
	}
	return e, err
}

func (p partList) valid() bool {
	for _, part := range p.Parts {
		if part.Size <= 0 || part.Digest.Validate() != nil {
			return false
		}
	}
	return len(p.Parts) > 0 && len(p.Parts) <= maxParts
}

func (j *joinedParts) checkSizes() error {
	var problem partsError
	for i, part := range j.parts {
		name := PartName(j.whole, i+1)
		switch info, err := os.Stat(name); {
		case errors.Is(err, fs.ErrNotExist):
			problem.missing = append(problem.missing, name)
		case err != nil:
			return err
		case !info.Mode().IsRegular() || info.Size() > part.Size:
			problem.wrong = append(problem.wrong, name)
		case info.Size() < part.Size:
			problem.short = append(problem.short, name)
		}
	}
	if problem.count() > 0 {
		return problem
	}
	return nil
}

func (j *joinedParts) size() (size int64) {
	for _, part := range j.parts {
		size += part.Size
	}
	return size
}

func (j *joinedParts) close() error { return j.file.Close() }

func (j *joinedParts) Read(p []byte) (int, error) {
	if len(j.wrong) > 0 {
		return 0, partsError{wrong: j.wrong}
	}
	return j.advance(p)
}

// advance reads on, whatever it has found. It returns no bytes at the end of a part.
func (j *joinedParts) advance(p []byte) (n int, err error) {
	if j.current == len(j.parts) {
		return 0, io.EOF
	}
	if j.stream == nil {
		if err := j.begin(); err != nil {
			return 0, err
		}
	}
	n, err = j.stream.Read(p)
	if !errors.Is(err, io.EOF) {
		return n, err
	}
	if !j.verifier.Verified() {
		j.wrong = append(j.wrong, j.file.Name())
	}
	j.current++
	j.stream = nil
	return n, j.close()
}

func (j *joinedParts) begin() (err error) {
	j.file, err = os.Open(PartName(j.whole, j.current+1))
	if err != nil {
		return err
	}
	var head int64
	if j.current == 0 {
		head = j.head
	}
	part := j.parts[j.current]
	j.verifier = part.Digest.Verifier()
	hashed := io.TeeReader(io.LimitReader(j.file, part.Size-head), j.verifier)
	j.stream = io.MultiReader(io.LimitReader(j.file, head), hashed)
	return nil
}

// findDamagedParts checks the remaining parts after reading has failed with cause. It returns an error that names
// the damaged parts, or cause if there is none.
func (j *joinedParts) findDamagedParts(ctx context.Context, cause error) error {
	buffer := make([]byte, readAhead)
	for {
		if _, err := j.advance(buffer); err != nil || ctx.Err() != nil {
			break
		}
	}
	switch {
	case len(j.wrong) == 0:
		return cause
	case len(j.wrong) == len(j.parts)-1 && j.wrong[0] != PartName(j.whole, 1):
		return partsError{wrong: j.wrong, suspect: PartName(j.whole, 1)}
	default:
		return partsError{wrong: j.wrong}
	}
}
