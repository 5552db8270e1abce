// Command allot-sandbox runs a Kubernetes cluster with virtual nodes and allot, in one process.
package main

import (
	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/dev/sandbox"
)

func main() { cli.Main(sandbox.NewCommand()) }
