// Package aggregated has the names under which the Kubernetes API server passes requests on to allot's views.
//
// The API server authenticates every kind of kubeconfig, and tells an aggregated API who calls. Its proxies for pods
// and Services do not.
package aggregated

import (
	"encoding/json"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

const (
	// GroupSuffix follows RELEASE.NAMESPACE in the group of each release, so that a cluster can have several.
	GroupSuffix = ".views.allot.dev"
	// Resource is the only resource of a group. It has no objects.
	Resource = "allotviews"
	// AllNamespaces is the subresource that stands in RBAC for the right to see every name.
	AllNamespaces = "all"

	routes  = "routes"
	version = "v1"
)

// NamespaceOf returns the namespace of a group's release, and reports whether the group is allot's.
func NamespaceOf(group string) (string, bool) {
	release, isAllots := strings.CutSuffix(group, GroupSuffix)
	return release[strings.LastIndexByte(release, '.')+1:], isAllots
}

// DiscoveryPath is where the API server asks what a group has, and whether it is available.
func DiscoveryPath(group string) string { return "/apis/" + group + "/" + version }

// Prefix comes before each of allot's own routes. RBAC sees them all as one subresource.
func Prefix(group string) string { return DiscoveryPath(group) + "/" + Resource + "/default/" + routes }

// Discovery serves [DiscoveryPath]. Nothing can be listed or deleted, so the garbage collector and the namespace
// controller have no more to ask.
func Discovery(group string) http.Handler {
	const kind = "AllotView"
	list := metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: group + "/" + version,
		APIResources: []metav1.APIResource{
			{Name: Resource, Kind: kind, Verbs: metav1.Verbs{}},
			{Name: Resource + "/" + routes, Kind: kind, Verbs: metav1.Verbs{"get", "create"}},
		},
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(list) // a client that has gone needs no answer
	})
}
