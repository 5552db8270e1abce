package sim

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestAResultIsWrittenAsAnEncoderWould(t *testing.T) {
	compared := run(t, read(t, "../../../examples/gpus.yaml"))
	compared.Compared = run(t, readText(t, `
nodes: [{name: n, resources: {tasks.example/tasks: 1}}]
jobs: [{name: "<\n  \"tasks\": [", tasks: [{count: 2, resources: {tasks.example/tasks: 1}}]}]`))
	for _, result := range []*Result{compared, compared.Compared, run(t, readText(t, "jobs: []"))} {
		want, err := json.MarshalIndent(result, "", "  ")
		if err != nil {
			t.Fatal(err)
		}
		var got strings.Builder
		if err := result.WriteJSON(&got); err != nil || got.String() != string(want)+"\n" {
			t.Errorf("got %v and\n%s\nwant\n%s", err, &got, want)
		}
	}
}
