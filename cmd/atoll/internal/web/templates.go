package web

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"html/template"
	"io/fs"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/opencontainers/go-digest"

	"github.com/atoll/atoll/cmd/atoll/internal/web/view"
	"github.com/atoll/atoll/mirror"
)

//go:embed templates static
var files embed.FS

// templates holds each page by its name. They are parsed on first use, which spares the other commands.
var templates = sync.OnceValue(func() map[string]*template.Template {
	shared := template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/*.html"))
	pages := map[string]*template.Template{}
	names, _ := fs.Glob(files, "templates/pages/*.html") // the pattern is well-formed
	for _, name := range names {
		frame := template.Must(shared.Clone())
		pages[strings.TrimSuffix(path.Base(name), ".html")] = template.Must(frame.ParseFS(files, name))
	}
	return pages
})

// staticVersion changes with any static file, so that browsers can keep them for ever.
var staticVersion = sync.OnceValue(func() string {
	sum := sha256.New()
	names, _ := fs.Glob(files, "static/*")
	for _, name := range names {
		content, _ := files.ReadFile(name) // it is embedded
		sum.Write(content)
	}
	return fmt.Sprintf("%.6x", sum.Sum(nil))
})

func serveStatic(w http.ResponseWriter, r *http.Request) error {
	if r.FormValue("v") == staticVersion() {
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	}
	http.ServeFileFS(w, r, files, "static/"+r.PathValue("file"))
	return nil
}

type pager struct {
	view.Paging
	Previous, Next string
}

// filter is the field that narrows a list.
type filter struct {
	Value, Placeholder, Label string
}

var functions = template.FuncMap{
	"static":   func(file string) string { return "/ui/static/" + file + "?v=" + staticVersion() },
	"chartURL": func(name, version string) string { return link("/ui/charts/"+name, "version", version) },
	"tagURL":   func(name, tag string) string { return link("/ui/images/"+name, "tag", tag) },
	"imageURL": func(name string, d digest.Digest) string { return link("/ui/images/"+name, "digest", d.String()) },
	"matchURL": func(name string, image view.Tag) string {
		if image.Tag != "" {
			return link("/ui/images/"+name, "tag", image.Tag)
		}
		return link("/ui/images/"+name, "digest", image.Digest.String())
	},
	"maxSearch": func() int { return view.MaxSearch },
	"filter":    func(at here, placeholder, label string) filter { return filter{at.Param("q"), placeholder, label} },
	"pager": func(at here, p view.Paging) pager {
		links := pager{Paging: p}
		if p.Page > 1 {
			links.Previous = at.With("page", strconv.Itoa(max(1, min(p.Page-1, p.Pages))))
		}
		if p.Page < p.Pages {
			links.Next = at.With("page", strconv.Itoa(p.Page+1))
		}
		return links
	},
	"command": func(title, line string) view.Command { return view.Command{Title: title, Line: line} },
	"caFile":  func() string { return view.CAFile },

	"base":   path.Base,
	"folder": func(name string) string { return strings.TrimSuffix(name, path.Base(name)) },
	"short": func(d digest.Digest) string {
		_, hex, _ := strings.Cut(d.String(), ":")
		return hex[:min(len(hex), 12)]
	},
	"size":   func(n int64) string { return humanize.Bytes(uint64(max(n, 0))) },
	"number": func(n int) string { return humanize.Comma(int64(n)) },
	"count": func(n int, word string) string {
		return humanize.Comma(int64(n)) + " " + english.PluralWord(n, word, "")
	},
	"moment":     func(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) },
	"takesLogin": func(commands []view.Command) bool { return slices.ContainsFunc(commands, view.Command.TakesLogin) },
	"spent":      func(q mirror.Quota) int { return q.Limit - q.Remaining },
	"minus":      func(a, b int64) int64 { return a - b },
	"when":       when,
}

func link(path, name, value string) string { return here{&url.URL{Path: path}}.With(name, value) }

func when(t time.Time) string {
	switch distance := time.Until(t); {
	case distance.Abs() < time.Minute && distance > 0:
		return "within a minute"
	case distance.Abs() < time.Minute:
		return "just now"
	case distance > 0:
		return "in " + strings.TrimSpace(humanize.RelTime(time.Now(), t.Add(distance/50), "", "")) // or 6h would read as 5 hours
	default:
		return humanize.Time(t)
	}
}
