// Package gitrepo fetches one commit of a Git repository, and reads its files straight from the pack.
//
// It uses go-git's formats and not its Repository, which finds its transport in a global table, bounds
// nothing that it receives, and changes many files on the disk for one fetch.
//
// Only the wanted commit is fetched, and a ref that has not moved costs one listing. A commit that no
// ref points at is sought in the history if its hash is abbreviated, or if the server gives none by
// hash. Submodules and Git LFS are not followed. file://, git:// and local paths are refused.
package gitrepo
