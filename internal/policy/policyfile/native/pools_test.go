package native_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/policyfile/policytest"
)

// pooled is written just as the writer would write it.
const pooled = `version: 1
pools:
  t4: {selector: {gpu: T4, spot: "true"}, access: lent}
  a100: {selector: {nvidia.com/gpu.product: A100}, access: exclusive, separate: true}
  all: {selector: {old: ""}}
inPools:
  a100: {maximum: {nvidia.com/gpu: 16}}
allowedPools: [t4, a100]
defaultPool: t4
defaultLifetime: 30m
maxLifetime: 45m
queues:
  a:
    guarantee: 40%
    inPools:
      a100: {guarantee: {cpu: 1500m, memory: 2Gi}, maximum: 50%}
      t4: {guarantee: 2w}
    maxLifetime: 10m
  b:
    allowedPools: []
    defaultPool: none
    mayBorrow: false
    defaultLifetime: none
    maxLifetime: none
  c:
    allowedPools: all
  d:
    allowedPools: [all]
    defaultPool: all
`

func TestPoolsReadBack(t *testing.T) {
	if got := outcome(t, pooled); got != pooled+"[]" {
		t.Fatalf("got\n%s", got)
	}
	p, _ := policytest.ReadText(t, pooled)
	a := p.Root.Children[0]
	got := fmt.Sprintln(a.Guarantee["cpu@a100"].Amount, a.Guarantee.Fixed(), a.Maximum["nvidia.com/gpu@a100"].Value,
		a.Pools, a.DefaultPool, a.LifetimeOf(0))
	if got != "1500 cpu@a100=1500m memory@a100=2Gi 50 [t4 a100] t4 10m0s\n" {
		t.Errorf("got %s", got)
	}
}

func TestProblemsWithPoolsNameTheirLine(t *testing.T) {
	const two = "pools: {a100: {selector: {gpu: a}}, t4: {selector: {gpu: t}}}\n"
	many := "pools:"
	for i := range policy.MaxPools + 1 {
		many += fmt.Sprintf("\n  p%d: {selector: {n: %[1]d}}", i)
	}
	for _, c := range [][2]string{
		{two + "defaultPool: A100", `:3: unknown pool "A100": did you mean "a100"?`},
		{two + "allowedPools:\n- t4\n- spot", `:5: unknown pool "spot": there are a100, t4`},
		{"inPools: {t4: {maximum: 5%}}", `:2: unknown pool "t4": the top level has no "pools"`},
		{two + "inPools: {t4: {guarantee: 5%}}", `:3: unknown key "guarantee"`},
		{two + "inPools: {t4: {maximum: {pods: 1}}}", ":3: pods are not counted by pool"},
		{"pools:\n  a: {selector: {}}", ":3: a selector needs a label"},
		{"pools:\n  a:", `:3: "selector" is missing`},
		{"pools:\n  a: {selector: {gpu: }}", ":3: the label gpu has no value"},
		{"pools:\n  a: {selector: {Nvidia.com/gpu: a}}", `:3: "Nvidia.com/gpu" is not a valid label key`},
		{"pools:\n  a: {selector: {gpu: Tesla T4}}", `:3: "Tesla T4" is not a valid value for the label gpu`},
		{"pools:\n  a@b: {selector: {gpu: a}}", `:3: "a@b" is not a valid pool name`},
		{"pools:\n  None: {selector: {gpu: a}}", `:3: "None" is not a valid pool name`},
		{many + "\ndefaultPool: p64", ":67: more than 64 pools"},
		{two + "allowedPools: [t4]\ndefaultPool: a100", ":4: the default pool a100 is not among"},
		{two + "defaultPool: a100\nqueues: {a: {allowedPools: []}}", `:4: "allowedPools" lacks a100`},
		{"maxLifetime: 1h\nqueues: {a: {defaultLifetime: 2h}}", `:3: "defaultLifetime" is 2h0m0s, above`},
		{"maxLifetime: 0s", `:2: "maxLifetime" must be a length of time above 0`},
		{two + "maximum: {hugepages-2Mi@t4: 1}", `:3: "hugepages-2Mi@t4" is not a resource name`},
		{
			"pools:\n  a: {selector: {gpu: a}}\n  b: {selector: {gpu: a, spot: b}}",
			":4: the pool b can never have a node: a comes first",
		},
		{
			two + "queues: {a: {allowedPools: [a100], inPools: {t4: {guarantee: 5%}}}}",
			":3: root.a has a guarantee in the pool t4, which it may not use",
		},
		{
			two + "template: {allowedPools: [], inPools: {t4: {guarantee: 5%}}}",
			":3: a template of root has a guarantee in the pool t4",
		},
		{
			two + "queues: {a: &a {inPools: {t4: {guarantee: 60%}}}, b: *a}",
			":1: the children of root are guaranteed 120% of its cpu in the pool t4",
		},
		{
			two + "queues: {a: {guarantee: 5%, queues: {b: {inPools: {t4: {guarantee: {cpu: 1w}}}}}}}",
			":3: root.a.b is guaranteed no cpu in the pool t4",
		},
		{
			// A guarantee outside the pool does not replace what the children have within it.
			two +
				"inPools: {t4: {maximum: {cpu: 3}}}\nqueues: {a: &a {guarantee: {cpu: 1}, " +
				"queues: {c: {inPools: {t4: {guarantee: {cpu: 2}}}}}}, b: *a}",
			":1: the children of root are guaranteed 4 cpu in the pool t4, above the maximum of 3",
		},
	} {
		got := outcome(t, "version: 1\n"+c[0])
		if !strings.Contains(got, "policy"+c[1]) || strings.Count(got, "policy:") != 1 {
			t.Errorf("%s\nwant only %s in:\n%s", c[0], c[1], got)
		}
	}
}
