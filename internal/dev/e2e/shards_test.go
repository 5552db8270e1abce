package e2e

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/allot-scheduler/allot/internal/dev/cluster"
)

// The tests mostly wait, so even two cores carry several clusters.
var shards = flag.Int("shards", 4, "over how many processes, each with a cluster, the whole suite is spread")

// shardName is the first argument of a shard's process.
const shardName = "shard"

// wantsShards reports whether this is a run of the whole suite. Coverage is counted in one process only.
func wantsShards() bool {
	return *shards > 1 && !isSet("test.run") && !isSet("test.bench") && testing.CoverMode() == ""
}

// runShards deals the tests out in turn, and prints the output of each shard when it ends.
func runShards() error {
	ctx := context.Background()
	// CI names a build of this package that has the race detector, so that the suite need not run twice.
	binary := cmp.Or(os.Getenv("ALLOT_E2E_BINARY"), self)
	listed, err := cluster.Command(ctx, binary, shardName, "-test.list=^Test").Output()
	if err != nil {
		return fmt.Errorf("cannot list the tests: %w", err)
	}
	tests := map[int][]string{}
	for i, name := range strings.Fields(string(listed)) {
		tests[i%*shards] = append(tests[i%*shards], name)
	}
	if len(tests) == 0 {
		return fmt.Errorf("%s lists no tests", binary)
	}
	var running errgroup.Group
	var printing sync.Mutex
	for shard, names := range tests {
		cmd := cluster.Command(ctx, binary, shardName, os.Args[1:]...)
		cmd.Args = append(cmd.Args, "-test.run=^("+strings.Join(names, "|")+")$")
		running.Go(func() error {
			printed, err := cmd.CombinedOutput()
			printing.Lock()
			defer printing.Unlock()
			fmt.Print(string(printed))
			if err != nil {
				return fmt.Errorf("shard %d has failed: %w", shard, err)
			}
			return nil
		})
	}
	return running.Wait()
}
