package daemon

import "maps"

// admittedToPages belongs to admitted.
var admittedToPages = map[string]string{
	"GET /ui/static/{file}": anyone,

	"GET /ui/signers": users, "GET /api/v1/signers": users,
	"GET /ui/misses": users, "GET /api/v1/misses": users,
	"GET /ui/sources": pullers, "GET /api/v1/sources": pullers,
	"GET /ui/audit": admins, "GET /api/v1/audit": admins,
}

func init() { maps.Copy(admitted, admittedToPages) }
