// Package replica joins the instances that share a bucket: a replica's [Link] to its
// leader, and the [Leader] at its other end.
//
// Instances know each other by a key in the bucket, whatever auth and tls say.
//
// One instance writes, and there is no election. A replica serves what is stored from the bucket,
// and never writes to it. It forwards pushes, deletes and pages to the leader, has the leader
// fetch what is missing, and reports each second what clients pulled and missed. While the leader
// is down, a replica serves what is stored, and answers 503 to the rest.
//
// A forwarded request keeps its client's login, which the leader checks itself. Over HTTPS the
// leader is known by a certificate made from peer.key, and not by its host name, so no proxy in
// between may end TLS. Over plain HTTP, the secret and the clients' logins travel unencrypted.
//
// At its first start the leader puts these in the bucket's atoll/keys:
//
//	ca.pem              the CA and its key, from which every instance issues its certificate
//	transparent-ca.key  the key of the CA for upstreams' names, once transparent is set
//	token.key           32 bytes that sign tokens, so that each instance accepts the others'
//	peer.key            32 bytes, with which a replica may run commands on the leader
//
// To replace one, delete it there, and restart the leader and then the replicas. For a new CA,
// also delete the leader's tls folder. What instances say to each other has no version, so
// releases are to be mixed only during an upgrade.
package replica
