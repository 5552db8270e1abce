// Command allot-bench compares schedulers on one backlog, against a real API server.
package main

import (
	"github.com/allot-scheduler/allot/internal/bench"
	"github.com/allot-scheduler/allot/internal/cli"
)

func main() { cli.Main(bench.NewCommand()) }
