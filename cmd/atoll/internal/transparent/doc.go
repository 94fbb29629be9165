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
package transparent
