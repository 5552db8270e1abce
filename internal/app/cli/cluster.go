package cli

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/allot-scheduler/allot/internal/observe/rough"
	"github.com/allot-scheduler/allot/internal/policy"
	"github.com/allot-scheduler/allot/internal/policy/entitlement"
	"github.com/allot-scheduler/allot/internal/resource"
	"github.com/allot-scheduler/allot/internal/text/diag"
)

// clusterCheck warns of what a policy promises or limits, and the cluster of --cluster does not have.
type clusterCheck struct {
	cluster resource.Amounts
	report  *diag.Report
	// hasPercentages is whether a guarantee so far is a percentage or a weight.
	hasPercentages bool
}

// slack lets percentages that are meant to add up to the whole pass it by a little.
func (c *clusterCheck) slack(whole int64) int64 {
	if !c.hasPercentages {
		return 0
	}
	return int64(float64(whole) * policy.PercentSlack / 100)
}

func checkAgainstCluster(p *policy.Policy, cluster resource.Amounts, report *diag.Report) {
	cluster, _ = p.FullSize(cluster, nil)
	c := &clusterCheck{cluster: cluster, report: report}
	c.checkNames(p)
	c.cluster = withOmittedPools(p, cluster)
	c.checkGuarantees(policy.RootName, p.Root, entitlement.Root(p, c.cluster, nil))
}

// withOmittedPools fills in each resource that the policy guarantees in a pool and --cluster omits there. It assumes
// the most that the pool could have, which is the whole cluster's amount. Separate pools are left out, since that
// amount does not include them.
func withOmittedPools(p *policy.Policy, cluster resource.Amounts) resource.Amounts {
	isPart := map[string]bool{}
	for _, pool := range p.Pools {
		isPart[pool.Name] = !pool.Separate
	}
	filled := maps.Clone(cluster)
	for _, q := range p.QueuesAndTemplates() {
		for name := range q.Guarantee {
			plain, pool := resource.SplitPool(name)
			_, isGiven := cluster[name]
			if whole := cluster[plain]; !isGiven && isPart[pool] && whole > 0 {
				filled[name] = whole
			}
		}
	}
	return filled
}

// checkNames warns once of each device that the cluster lacks. It skips the resources without a domain, which every
// cluster has, and percentages of GPUs, since a lone percentage always includes GPUs.
func (c *clusterCheck) checkNames(p *policy.Policy) {
	present, pools := map[string]bool{}, map[string]bool{}
	for name := range c.cluster {
		plain, pool := resource.SplitPool(name)
		present[name], present[plain] = true, true
		pools[pool] = true
	}
	for path, q := range p.QueuesAndTemplates() {
		for name, portion := range q.Portions() {
			plain, pool := resource.SplitPool(name)
			counts := portion.Amount > 0 || portion.Value > 0 && plain != resource.GPUName
			if !pools[pool] {
				name = plain // nothing is known of that pool
			}
			if counts && resource.IsExtended(plain) && !present[name] {
				present[name] = true
				c.report.Warnf(q.At, "%s names %s, and --cluster has none", path, rough.Resource(name))
			}
		}
	}
}

// checkGuarantees returns what a subtree is guaranteed of the cluster. An excess that has been warned of is left out,
// so that the ancestors do not repeat it.
func (c *clusterCheck) checkGuarantees(path string, q *policy.Queue, bounds *entitlement.Bounds) resource.Amounts {
	needed := resource.Amounts{}
	for i, childBounds := range bounds.Children(q.Children) {
		for name, amount := range c.checkGuarantees(path+"."+q.Children[i].Name, q.Children[i], childBounds) {
			needed[name] += min(amount, math.MaxInt64-needed[name])
		}
	}
	for _, template := range []*policy.Queue{q.Template, q.ParentTemplate} {
		if template != nil {
			c.checkGuarantees(path+".(created)", template, bounds.Children([]*policy.Queue{template})[0])
		}
	}
	children := "the children of " + path + " are guaranteed"
	for _, name := range c.cluster.Names() {
		portion, share := q.Guarantee[name], bounds.Guarantee[name]
		has := c.cluster[name]
		c.hasPercentages = c.hasPercentages || portion.Kind != policy.Fixed
		switch {
		case portion.Amount > has:
			c.warnOfExcess(q, path+" is guaranteed", name, portion.Amount, has, "--cluster gives")
		case needed[name] > has+c.slack(has):
			c.warnOfExcess(q, children, name, needed[name], has, "--cluster gives")
		case portion.Kind != policy.Fixed && needed[name] > share+c.slack(has):
			c.warnOfExcess(q, children, name, needed[name], share, "it is guaranteed with --cluster")
		default:
			needed[name] = max(needed[name], portion.Amount, share)
			continue
		}
		delete(needed, name)
	}
	return needed
}

func (c *clusterCheck) warnOfExcess(q *policy.Queue, who, name string, amount, available int64, source string) {
	c.report.Warnf(q.At, "%s %s %s, above the %s that %s",
		who, resource.Format(name, amount), rough.Resource(name), resource.Format(name, available), source)
}

func checkClusterPools(cluster resource.Amounts, p *policy.Policy) error {
	for _, name := range cluster.Names() {
		plain, pool := resource.SplitPool(name)
		if plain != name && !slices.ContainsFunc(p.Pools, func(known policy.Pool) bool { return known.Name == pool }) {
			return fmt.Errorf("the policy has no pool %q", pool)
		}
	}
	return nil
}
