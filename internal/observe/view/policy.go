package view

// The states of the policy in force.
const (
	PolicyCurrent  = "current"
	PolicyLastGood = "lastGood"
	PolicyNone     = "none"
)

// PolicyStatus says whether a copy of allot goes by the policy in its source.
type PolicyStatus struct {
	// Unless the state is current, the source has a bad policy or none.
	PolicyState string `json:"policyState,omitempty" enum:"current,lastGood,none" doc:"Which policy is in force"`
	PolicyError string `json:"policyError,omitempty" doc:"What is wrong, with file and line. Tenants are not told"`
}

// PolicyIsBad reports whether the source has a bad policy, or none.
func (s PolicyStatus) PolicyIsBad() bool {
	return s.PolicyState == PolicyLastGood || s.PolicyState == PolicyNone
}
