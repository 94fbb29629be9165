package auth

import (
	"net/http"
	"path"
	"strings"
)

// Right is what a route needs of its caller.
type Right int

const (
	// closed is the right of a route that does not say what it needs. Nobody has it.
	closed Right = iota

	// Anyone is for what tells nothing of the store. No login is read.
	Anyone
	// Ping is for /v2/, by which clients decide whether to log in.
	Ping
	// Browse is for lists, whose handlers leave out what [RightsOf] the caller do not let it pull.
	Browse

	// Pull is for reading a repository.
	Pull
	// Push covers deletes too.
	Push
	// Admin is for actions on the daemon itself.
	Admin
)

// Route is one thing that a server answers.
type Route struct {
	// Pattern names the route, as in "GET /v2/{name}/tags/list".
	Pattern string
	Needs   Right

	// Repository returns the stored name on which a request needs [Pull] or [Push].
	Repository func(*http.Request) string
	// Folder is set instead where the handler finds the repositories itself, and then asks [RightsOf] or
	// [Require] about each. The right is needed on some name under the folder. With neither, it is needed on all names.
	Folder func(*http.Request) string

	Handler http.Handler

	// Refuse, if set, writes the guard's 401 or 403 in place of a line of text.
	Refuse func(w http.ResponseWriter, r *http.Request, status int, message string)
}

func (route *Route) folder(r *http.Request) string {
	if route.Folder == nil {
		return ""
	}
	return route.Folder(r)
}

// Router is a handler that says what its routes need.
type Router interface {
	http.Handler

	// Route returns the one of Routes that answers a request. There is always one.
	Route(*http.Request) *Route
	Routes() []*Route
}

// methodRouter is the most that can be told of a handler that has no list of routes.
type methodRouter struct {
	http.Handler
	ping, read, write, action *Route
}

func routeByMethod(next http.Handler) Router {
	route := func(pattern string, needs Right) *Route { return &Route{Pattern: pattern, Needs: needs, Handler: next} }
	return &methodRouter{
		Handler: next,
		ping:    route("GET /v2/", Ping),
		read:    route("GET /", Pull),
		write:   route("/", Push),
		action:  route("/api/", Admin),
	}
}

func (m *methodRouter) Routes() []*Route { return []*Route{m.ping, m.read, m.write, m.action} }

func (m *methodRouter) Route(r *http.Request) *Route {
	reads := r.Method == http.MethodGet || r.Method == http.MethodHead
	switch p := r.URL.Path; {
	case reads && (p == "/v2/" || p == "/v2"):
		return m.ping
	case reads:
		return m.read
	case strings.HasPrefix(p, "/api/"), strings.HasPrefix(path.Clean(p), "/api/"):
		return m.action
	default:
		return m.write
	}
}
