package recording

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/atoll/atoll/config"
	"github.com/atoll/atoll/sync/source/internal/site"
	"github.com/atoll/atoll/sync/source/internal/tree"
)

// clients stands for who chose the names in a file that Atoll wrote. It is no private host, so they get none.
const clients = "clients.invalid"

var (
	hasFormat = regexp.MustCompile(`(?m)^recording: *\d+ *(#.*)?$`)
	hasList   = regexp.MustCompile(`(?m)(^|\{\s*)["']?(charts|images|files|rehearsed)["']? *:`)
	hasOther  = regexp.MustCompile(`(?m)^["']?(apiVersion|kind|services|releases|format)["']? *:`)

	lists = []string{"recording", "charts", "images", "files", "rehearsed"}
)

// IsMarked reports whether text says that it is a recording.
func IsMarked(text []byte) bool { return hasFormat.Match(text) && !hasOther.Match(text) }

// IsText reports whether a text that a source names by itself is a recording, be it right or not.
func IsText(text []byte) bool {
	if IsMarked(text) {
		return true
	}
	if !hasList.Match(text) || hasOther.Match(text) {
		return false
	}
	documents, _ := config.ParseDocuments("", text) // another reader reports what is broken
	if len(documents) == 0 || len(documents[0].Content)%2 == 1 {
		return false
	}
	for pair := range slices.Chunk(documents[0].Content, 2) {
		if !slices.Contains(lists, pair[0].Value) {
			return false
		}
	}
	return true
}

// IsAmongOthers is [IsText] for a file in a searched folder, where a chart's values may have the same keys.
func IsAmongOthers(file tree.Path, text []byte) bool {
	if IsMarked(text) {
		return true
	}
	if strings.Contains(file.Base(), "values") || !IsText(text) {
		return false
	}
	_, err := config.ParseRecording(file.String(), text, func(string) ([]byte, error) { return []byte("#"), nil })
	return err == nil
}

// Read reports what a recording lists.
func Read(s *site.Scope, file tree.Path) {
	at := site.At(file, 0)
	text, err := file.Text()
	if err != nil {
		s.Unresolved(at, err)
		return
	}
	ReadText(s, text, at, file.Dir())
}

// ReadText is [Read] for what a command printed. Paths start at dir, which may be zero.
func ReadText(s *site.Scope, text []byte, at site.Origin, dir tree.Path) {
	recording, err := config.ParseRecording(at.File, text, func(name string) ([]byte, error) {
		if dir.Tree == nil {
			return nil, errors.New("there is no folder to read it from")
		}
		file := dir.Resolve(name)
		file.Use()
		return file.Text()
	})
	if err != nil {
		s.Unresolved(at, err)
		return
	}
	if recording.Format > 0 {
		at.Host = clients
	}
	s.AddRecording(at, recording)
}
