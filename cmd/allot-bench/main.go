// Command allot-bench compares schedulers on one backlog, against a real API server.
package main

import (
	"github.com/allot-scheduler/allot/internal/app/cli"
	"github.com/allot-scheduler/allot/internal/dev/bench"
)

func main() { cli.Main(bench.NewCommand()) }
