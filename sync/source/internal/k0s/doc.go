// Package k0s reads the Helm extensions of k0s as its controller would: a Chart, and extensions.helm in a
// ClusterConfig. It follows that controller's source code, and no test runs it beside k0s.
//
// A Chart finds its repository in its own spec, or else in any ClusterConfig of the sources. A chart that is a file
// on the node is unresolved.
package k0s
