package bundle

import (
	"errors"
	"io"
	"io/fs"
	"os"
)

// isChunk reports whether file begins another tool's archive that was cut up. hauler store save
// --chunk-size names its chunks like a bundle's parts, but writes no list of them.
func isChunk(file *os.File, size int64) bool {
	if _, isPart := WholeName(file.Name()); !isPart {
		return false
	}
	if compressionOfFile(file) != uncompressed {
		return true
	}
	e, err := firstEntry(io.NewSectionReader(file, 0, size))
	return err == nil && e.name != partsFile
}

// openChunks joins all the chunks that are there. Only the tar in them can tell that the last is missing.
func (in *input) openChunks(first string, g *byteCounter) error {
	whole, _ := WholeName(first)
	var chunks []io.Reader
	var absent []string
	g.total = 0
	for n := 1; n <= maxParts; n++ {
		name := PartName(whole, n)
		info, err := os.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			absent = append(absent, name)
			continue
		case err != nil:
			return err
		case len(absent) > 0:
			return partsError{missing: absent}
		case !info.Mode().IsRegular():
			return partsError{wrong: []string{name}}
		}
		chunk, err := os.Open(name)
		if err != nil {
			return err
		}
		in.closers = append(in.closers, chunk.Close)
		chunks = append(chunks, chunk)
		g.total += info.Size()
	}
	return in.openStream(countingReader{io.MultiReader(chunks...), g})
}
