package keys

import (
	"encoding/json"

	"k8s.io/apimachinery/pkg/types"
)

// Submitter is the content of [UserAnnotation].
type Submitter struct {
	User   string   `json:"user"`
	Groups []string `json:"groups,omitempty"`
	// Pod and PodUID are set on a pod that another pod of its namespace has created with its own token.
	Pod    string    `json:"pod,omitempty"`
	PodUID types.UID `json:"podUID,omitempty"`
}

// ParseSubmitter is for the scheduler and for admission control, which must read the annotation alike.
func ParseSubmitter(text string) (s Submitter, valid bool) {
	err := json.Unmarshal([]byte(text), &s)
	return s, err == nil && s.User != ""
}

func (s Submitter) String() string {
	text, _ := json.Marshal(s) // strings cannot fail
	return string(text)
}
