package bundle

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/opencontainers/go-digest"
)

// longestPartJSON is the room for one part in partsFile.
const longestPartJSON = int64(len(`{"size":9223372036854775807,"digest":"sha256:"},`) + 64)

// partsSlot is where the content of partsFile lies in the first part. It is written
// blank, and filled in once the other bytes are known.
type partsSlot struct {
	count      int
	start, end int64
}

// File is one file of a written bundle.
type File struct {
	Name string `json:"name"`
	Size int64  `json:"size"`
}

// checksumName returns the name of the list for sha256sum -c beside a bundle's parts.
func checksumName(file string) string { return file + ".sha256" }

// Files returns the files that hold the bundle, if it is written to file.
func (p *Plan) Files(file string) []File {
	if p.partSize == 0 {
		return []File{{file, p.Size}}
	}
	files := make([]File, p.parts.count)
	for i := range files {
		files[i] = File{PartName(file, i+1), min(p.partSize, p.Size-int64(i)*p.partSize)}
	}
	return files
}

// reserveParts finds the fewest parts that hold the bundle along with their own list.
func (p *Plan) reserveParts() error {
	for count := 1; count <= maxParts; count++ {
		room := wholeBlocks(int64(len(`{"parts":[]}`)) + int64(count)*longestPartJSON)
		size := p.Size + tarBlock + room
		if (size-1)/p.partSize >= int64(count) {
			continue
		}
		start := entrySize(p.small[0].name, int64(len(p.small[0].content))) + tarBlock
		if start+room > p.partSize {
			break
		}
		p.Size = size
		p.parts = partsSlot{count: count, start: start, end: start + room}
		p.small = slices.Insert(p.small, 1, smallEntry{partsFile, bytes.Repeat([]byte(" "), int(room))})
		return nil
	}
	enough := max(p.Size/maxParts*11/10, maxPartsSize) // a tenth more, since it is shown rounded
	return fmt.Errorf("parts of %s are too small for a bundle of %s; give a --part-size of %s or more",
		humanize.Bytes(uint64(p.partSize)), humanize.Bytes(uint64(p.Size)), humanize.Bytes(uint64(enough)))
}

// fillParts writes the list of parts into its slot.
func (o *output) fillParts() error {
	var list partList
	for _, f := range o.files {
		list.Parts = append(list.Parts, listedPart{Size: f.size, Digest: f.digester.Digest()})
	}
	content, err := json.Marshal(list)
	if err == nil {
		_, err = o.files[0].WriteAt(content, o.plan.parts.start)
	}
	return err
}

// finishParts fills in the list of parts, and adds the list for sha256sum.
func (o *output) finishParts() (err error) {
	if err := o.fillParts(); err != nil {
		return err
	}
	var list []byte
	for i, f := range o.files {
		sum := f.digester.Digest()
		if i == 0 { // its first bytes have only now been settled
			sum, err = digest.FromReader(io.NewSectionReader(f, 0, f.size))
			if err != nil {
				return err
			}
		}
		list = fmt.Appendf(list, "%s  %s\n", sum.Encoded(), filepath.Base(f.name))
	}
	if err := o.create(checksumName(o.name)); err != nil {
		return err
	}
	_, err = o.files[len(o.files)-1].Write(list)
	return err
}
