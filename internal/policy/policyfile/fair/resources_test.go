package fair_test

import (
	"testing"

	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/policy/policyfile"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

func TestSpellings(t *testing.T) {
	const gpus, fpgas = "yarn.io/gpu", "example.com/fpga"
	for _, test := range []struct{ text, declared, minimum, maximum string }{
		{"1024 mb, 2 vcores", "", "cpu=2 memory=1Gi", "cpu=2 memory=1Gi"},
		{"2vcores,1024MB", "", "cpu=2 memory=1Gi", "cpu=2 memory=1Gi"},
		{"\n 1024.9 mb 2.9 vcores\n", "", "cpu=2 memory=1Gi", "cpu=2 memory=1Gi"},
		{"1024 mb, 0 vcores", "", "memory=1Gi", "cpu=0 memory=1Gi"},
		{"1,024 mb, 2 vcores", "", "cpu=2 memory=24Mi", "cpu=2 memory=24Mi"},
		{"1024 mb, 2 vcores", gpus, "cpu=2 memory=1Gi", "cpu=2 memory=1Gi nvidia.com/gpu=0"},
		{"1024 mb, 2 vcores", fpgas, "cpu=2 memory=1Gi", "cpu=2 example.com/fpga=0 memory=1Gi"},
		{"50%", "", "", "50% of cluster"},
		{"12.5 %,", "", "", "12.5% of cluster"},
		{"250%", "", "", "100% of cluster"},
		{"50% memory", "", "", "50% of cluster"},
		{
			"5%", fpgas,
			"", "cpu=5% of cluster example.com/fpga=5% of cluster memory=5% of cluster nvidia.com/gpu=5% of cluster",
		},
		{"30% CPU, 55% memory", "", "", "cpu=30% of cluster memory=55% of cluster"},
		{"30% cpu, 55% memory", gpus, "", "cpu=30% of cluster memory=55% of cluster nvidia.com/gpu=0"},
		{
			"memory-mb=1024, vcores=2, yarn.io/gpu=1",
			"", "cpu=2 memory=1Gi nvidia.com/gpu=1",
			"cpu=2 memory=1Gi nvidia.com/gpu=1",
		},
		{" memory-mb = 512,", gpus, "memory=512Mi", "memory=512Mi"},
		{"example.com/fpga=3", fpgas, "example.com/fpga=3", "example.com/fpga=3"},
		{"vcores=1, vcores=2", "", "cpu=2", "cpu=2"},
		{"vcores=2, licences=4", "licences", "cpu=2", "cpu=2"},
		{"memory-mb=9223372036854775807", "", "memory=4Ei", "memory=4Ei"},
		{"memory-mb=33.0%, vcores=20 %", gpus, "", "cpu=20% of cluster memory=33% of cluster"},
	} {
		t.Run(test.text, func(t *testing.T) {
			p := mustRead(t, queue("min", tag("minResources", test.text))+queue("max", tag("maxResources", test.text)),
				"yarn.resource-types="+test.declared)
			expect(t, "minimum", policytest.Find(t, p, "min").Guarantee, test.minimum)
			expect(t, "maximum", policytest.Find(t, p, "max").Maximum, test.maximum)
		})
	}
}

func TestBadSpellings(t *testing.T) {
	for text, cause := range map[string]string{
		" ":                            "it has no memory in mb",
		"1024":                         "it has no memory in mb",
		"4 gb, 2 vcores":               "it has no memory in mb",
		"1024 mb":                      "it has no vcores",
		"1024 mb, -2 vcores":           "-2 is negative",
		"half%":                        "it has no number before its %",
		"-5%":                          "-5 is negative",
		"50% cpu, 1024 mb":             "it has no percentage of memory",
		"95%, 50% memory":              "it has no percentage of cpu",
		"memory-mb=4Gi":                `"4Gi" is not a whole number without a unit`,
		"vcores=1.5":                   `"1.5" is not a whole number`,
		"vcores=-1":                    "-1 is negative",
		"vcores=99999999999999999999":  "is too large",
		"vcores=2, 1024 mb":            `"1024 mb" is not name=value`,
		"vcores=2 memory-mb=1024":      "is not name=value",
		"vcores=50%, memory-mb=1024":   "memory-mb is not a percentage: give every resource as a percentage, or none",
		"cpu=2":                        `the unknown resource "cpu"`,
		"vcores=2, example.com/fpga=1": `the unknown resource "example.com/fpga"`,
	} {
		t.Run(text, func(t *testing.T) {
			_, report := policytest.Read(t, files(queue("a", "\n", tag("maxResources", text))))
			policytest.Want(t, policytest.Errors(report), "policy:2: "+cause)
		})
	}
}

func TestRenamedResources(t *testing.T) {
	report := &diag.Report{Files: diag.Memory(files(queue("a", tag("maxResources", "yarn.io/gpu=2, fpga=1"))))}
	names := map[string]string{"yarn.io/gpu": "example.com/gpu", "fpga": "example.com/fpga"}
	p := policyfile.Read(policyfile.Source{Path: "policy", ResourceNames: names}, report)
	if p == nil {
		t.Fatal(report.Err())
	}
	expect(t, "maximum", policytest.Find(t, p, "a").Maximum, "example.com/fpga=1 example.com/gpu=2")
}

// The numbers are those of TestFairSchedulerConfiguration.testParseResourceConfigValue.
func TestHadoopsSpellings(t *testing.T) {
	cluster := resource.Amounts{resource.MemoryName: 10 << 30, resource.CPUName: 4000, "example.com/test1": 8}
	for _, test := range []struct{ text, declared, want string }{
		{"5120 mb 2 vcores", "", "cpu=2 memory=5Gi"},
		{"5120mb   mb, 2    vcores", "", "cpu=2 memory=5Gi"},
		{"  5120. mb, 2. vcores  ", "", "cpu=2 memory=5Gi"},
		{"  50  %  memory,  50  %  cpu  ", "", "cpu=2 memory=5Gi"},
		{"50% memory, 0% cpu", "", "cpu=0 memory=5Gi"},
		{"50%", "example.com/test1", "cpu=2 example.com/test1=4 memory=5Gi nvidia.com/gpu=0"},
		{"vcores=75%, memory-mb=40%", "example.com/test1", "cpu=3 memory=4Gi"},
		{
			"example.com/test1=50%, vcores=75%, memory-mb=40%",
			"example.com/test1", "cpu=3 example.com/test1=4 memory=4Gi",
		},
	} {
		p := mustRead(t, queue("a", tag("maxResources", test.text)), "yarn.resource-types="+test.declared)
		got := entitlement.Root(p, cluster, nil).Children(p.Root.Children)[0].Maximum
		expect(t, test.text, got, test.want)
	}
}
