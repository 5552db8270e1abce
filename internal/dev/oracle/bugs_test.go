package oracle

import (
	"flag"
	"regexp"
	"testing"

	"github.com/allot-scheduler/allot/internal/dev/plant"
)

var bugs = flag.Bool("bugs", false, "plant bugs in each dialect's arithmetic, and see the comparison catch them")

const entitlementDirectory = "../../policy/entitlement/"

// Each is a slip that one could make in reading Hadoop.
var plantedBugs = []struct {
	name, scheduler string
	edit            plant.Edit
}{
	{"minimums come on top of the weights", fair, plant.Edit{
		File: entitlementDirectory + "divide.go",
		From: "max(int64(min(p.Weight*multiple, resource.MaxTotal)), p.Minimum)",
		To:   "int64(min(p.Weight*multiple, resource.MaxTotal))+p.Minimum",
	}},
	{"the masters get a hundredth too much", fair, plant.Edit{
		File: entitlementDirectory + "users.go", From: "float64(basis)*l.Share,", To: "float64(basis)*l.Share*1.01,",
	}},
	{"a user's minimum is of the guarantee alone", capacity, plant.Edit{
		File: entitlementDirectory + "users.go", From: "size = used + step", To: "size = guarantee",
	}},
	{"percentages pass over the amounts beside them", capacity, plant.Edit{
		File: entitlementDirectory + "bounds.go", From: "left.exact = max(whole-taken, 0)", To: "left.exact = whole",
	}},
}

func TestPlantedBugsFailTheComparison(t *testing.T) {
	if !*bugs {
		t.Skip("this builds the comparison once for each bug: run it with -args -bugs")
	}
	unexplained := regexp.MustCompile(`differs for no known cause`)
	for _, bug := range plantedBugs {
		t.Run(bug.name, func(t *testing.T) {
			output := plant.Test(t, []plant.Edit{bug.edit}, "RandomCases/"+bug.scheduler)
			cases := len(unexplained.FindAll(output, -1))
			if cases == 0 {
				t.Errorf("the comparison does not find it:\n%s", output)
			}
			t.Logf("%d cases differ", cases)
		})
	}
}
