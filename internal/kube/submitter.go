package kube

import "encoding/json"

// Submitter is the content of [UserAnnotation].
type Submitter struct {
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
}

// ParseSubmitter is for the scheduler and for admission control, which must read a claim alike.
func ParseSubmitter(text string) (s Submitter, valid bool) {
	err := json.Unmarshal([]byte(text), &s)
	return s, err == nil && s.User != ""
}

func (s Submitter) String() string {
	text, _ := json.Marshal(s) // strings cannot fail
	return string(text)
}
