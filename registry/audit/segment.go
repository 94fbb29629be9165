package audit

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Class is a set of lines that can only push out its own, once the log is at its bound.
type Class string

// The classes.
const (
	OfImports Class = "imports"
	OfClients Class = "clients"
	OfOthers  Class = "others"
)

var classes = []Class{OfClients, OfOthers, OfImports}

func (l Line) class() Class {
	switch {
	case l.Actor.Kind == Client:
		return OfClients
	case l.Action == Import:
		return OfImports
	default:
		return OfOthers
	}
}

const (
	// headName is the file that holds the latest lines. A bucket cannot append, so it is written anew each time.
	headName = "head.jsonl"
	// segmentSize bounds a segment, and so what the head holds of each class.
	segmentSize = 32 << 10

	segmentTime   = "20060102T150405.000000000Z"
	segmentSuffix = ".jsonl"
)

// segment is a file of older lines of one class, which never changes.
type segment struct {
	class Class
	last  time.Time // of its lines
}

func (s segment) name() string {
	return fmt.Sprint(s.class, "-", s.last.UTC().Format(segmentTime), segmentSuffix)
}

// segments holds those of each class, oldest first.
type segments map[Class][]segment

func listSegments(ctx context.Context, folder Folder) (segments, error) {
	names, err := folder.List(ctx)
	slices.Sort(names)
	found := segments{}
	for _, name := range names {
		prefix, rest, _ := strings.Cut(name, "-")
		class := Class(prefix)
		last, err := time.Parse(segmentTime+segmentSuffix, rest)
		if err == nil && slices.Contains(classes, class) {
			found[class] = append(found[class], segment{class, last})
		}
	}
	return found, err
}

// end returns the time up to which the lines of a class are in segments.
func (s segments) end(class Class) time.Time {
	if len(s[class]) == 0 {
		return time.Time{}
	}
	return s[class][len(s[class])-1].last
}

// holds reports whether a line has moved out of the head. A kill can leave it there too.
func (s segments) holds(line Line) bool { return !line.Time.After(s.end(line.class())) }

// excess returns the segments that must go for at most limit to stay. Each is the oldest of
// the class that then has the most, so every class can count on a third.
func (s segments) excess(limit int) []segment {
	left := segments{}
	count := 0
	for class, all := range s {
		left[class] = all
		count += len(all)
	}
	var oldest []segment
	for ; count > limit; count-- {
		largest := slices.MaxFunc(classes, func(a, b Class) int { return cmp.Compare(len(left[a]), len(left[b])) })
		oldest = append(oldest, left[largest][0])
		left[largest] = left[largest][1:]
	}
	return oldest
}
