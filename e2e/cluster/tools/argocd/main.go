// Argocd runs the component of Argo CD that its first argument names. Argo CD's own
// program has every component, and takes much longer to compile.
package main

import (
	"os"

	controller "github.com/argoproj/argo-cd/v3/cmd/argocd-application-controller/commands"
	cmpserver "github.com/argoproj/argo-cd/v3/cmd/argocd-cmp-server/commands"
	reposerver "github.com/argoproj/argo-cd/v3/cmd/argocd-repo-server/commands"
	"github.com/spf13/cobra"
)

func main() {
	root := &cobra.Command{Use: "argocd"}
	root.AddCommand(reposerver.NewCommand(), cmpserver.NewCommand(), controller.NewCommand())
	if root.Execute() != nil {
		os.Exit(1)
	}
}
