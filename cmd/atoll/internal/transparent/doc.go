// Package transparent lets Atoll answer under its upstreams' own names, to clients that
// come by a proxy setting or by DNS. It opens no connection.
//
// Clients get the upstream's original bytes, so digests and signatures hold. A request is turned
// into one under original/ at Atoll, so access control, pull-through and misses apply as usual.
// The mode is read-only. It is no tunnel, and serves no Git: a CONNECT comes back to the same
// server, and one for a host that Atoll does not answer for gets a 403.
//
// With transparent: true, the hosts are those that the store has content from, and those that
// onDemand names without a wildcard. With a list, they are just those. A port is a part of a
// host. An upstream that is an IP address, or has the name of one of Atoll's addresses, can be
// reached only by the proxy.
//
// The certificates come from a second CA, which is made only once the mode is on. Its own
// certificate is constrained to those hosts, so a client that trusts it trusts Atoll for nothing
// else. When a host is added, it is issued again for the same key. A client's old copy then goes
// on working for the old hosts. It has to be replaced, and not added to, since OpenSSL looks no
// further than the first certificate of a name.
//
// Under a classic repository's name, the index is Atoll's own, with the upstream's digests and dependency URLs and
// with relative links. An archive is also served at the very URL that Atoll downloaded it from, so an index that a
// client has kept goes on working. That fails for a chart that release 0.1.0 stored, and for an index that points
// into a registry or signs its links anew each time. The client then needs helm repo update.
//
// A client that comes by DNS is asked for Atoll's login with Basic. Docker sends its login only to a host that is
// closed as a whole, so where a rule closes a part of one, Docker needs the proxy.
package transparent
