// Command allot shares a Kubernetes cluster among teams.
package main

import "github.com/allot-scheduler/allot/internal/app/cli"

func main() { cli.Main(cli.NewCommand()) }
