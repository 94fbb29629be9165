package main

import "strings"

const appHelp = `In atoll.yaml, list the repository that describes your site under sources, and run atoll serve. Then put
Atoll's address in front of the upstream's: nginx:1.27 is localhost:5000/docker.io/library/nginx:1.27.

Each command has a --help. The exit code is 1 if the work failed, and 2 for wrong usage or config.`

// examples ends a command's description.
func examples(lines ...string) string { return "\n\n  " + strings.Join(lines, "\n  ") }
