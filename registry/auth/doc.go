// Package auth decides who may do what, in front of every route of a server.
//
// Each [Route] says what it needs, and one that does not is closed. Clients prove who they
// are with Basic, or with a bearer token from /token. A workload's OIDC token serves as either.
// A missing or wrong login gets 401, and a user without the right gets 403.
//
// # Rights
//
// The first of auth.rules that matches a repository decides alone, under every spelling of its
// name. Where none matches, auth.anonymous and auth.push decide. Whoever may push may also delete
// and pull, and admins may do all of it. A refusal depends on the name and the config alone, so it
// is the same whether or not anything is stored there.
//
// # Tokens
//
// A token from /token is a JWT that names its user and lasts 15 minutes, across restarts and
// reloads, and on all replicas. It holds no rights: those come from the config when it is used. Its
// scopes matter only in that one which asked for nothing but pulls can only read. It ends at once
// if its user's password or its issuer's entry changes.
//
// # Browsers
//
// With or without auth, a browser is answered only under Atoll's own names, which stops DNS
// rebinding. Nor may a page of another site write, or embed anything.
//
// Browsers tell of embedding only over HTTPS and on loopback. Both Host and any X-Forwarded-Host must be Atoll's
// names, so a proxy that moves the client's Host to the latter must send an IP address in the former. Go's reverse
// proxy is the only one that is tested.
//
// # What rules do not hide
//
//   - A chart that a user may pull shows the names in it, and the subcharts that it vendors.
//   - imageSources serves one repository's images under another's name, whose rule then decides.
//   - An import is trusted, and takes the layers that its file leaves out from anywhere in the store.
package auth
