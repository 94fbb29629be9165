package upstream

import (
	"net/http"
	"regexp"
	"strings"
)

// Fault is middleware that makes the server misbehave. Calling next gives the
// honest answer.
type Fault func(next http.Handler) http.Handler

// Always is the times of a step that never runs out.
const Always = -1

type step struct {
	pattern *regexp.Regexp
	times   int
	fault   Fault
}

// Script applies fault to the next times requests that match pattern.
//
// A pattern is "METHOD /path", or "/path" for any method, and "*" stands for any
// text, slashes included. It must match the whole path; the query is left out.
//
// A request meets only the first step that matches and has not run out, so steps
// with one pattern play in order. Authentication comes before the script: a
// challenge uses up no step.
func (s *Server) Script(pattern string, times int, fault Fault) {
	s.t.Helper()
	added := &step{s.compile(pattern), times, fault}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = append(s.script, added)
}

// ClearScript removes every step. Requests that are being held stay held.
func (s *Server) ClearScript() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.script = nil
}

// compile refuses a pattern that can match nothing, which would let a check for
// no requests pass by mistake.
func (s *Server) compile(pattern string) *regexp.Regexp {
	s.t.Helper()
	method, path, ok := strings.Cut(pattern, " ")
	if !ok || strings.HasPrefix(pattern, "/") {
		method = "*"
		path = pattern
	}
	if method != strings.ToUpper(method) || strings.IndexAny(path, "/*") != 0 || strings.Contains(path, "?") {
		s.t.Fatalf(`pattern %q is not "METHOD /path", "/path" or "*", with no query`, pattern)
	}
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(method+" "+path), `\*`, ".*") + "$")
}

func (s *Server) scripted(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.takeFault(r)(next).ServeHTTP(w, r)
	})
}

func (s *Server) takeFault(r *http.Request) Fault {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, step := range s.script {
		if step.times == 0 || !step.pattern.MatchString(r.Method+" "+r.URL.Path) {
			continue
		}
		if step.times != Always {
			step.times--
		}
		return step.fault
	}
	return Pass()
}
