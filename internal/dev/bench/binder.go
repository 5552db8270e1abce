package bench

import (
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	v1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/allot-scheduler/allot/internal/host/kube/client"
)

// newBinderCommand deals the backlog out to the nodes, and decides and watches nothing. No scheduler can be faster.
func newBinderCommand() *cobra.Command {
	return &cobra.Command{Use: binder, Hidden: true, RunE: func(cmd *cobra.Command, _ []string) error {
		config, err := client.Kubeconfig{}.Load()
		if err != nil {
			return err
		}
		config.QPS = -1
		config.ContentType = runtime.ContentTypeProtobuf
		core, err := corev1.NewForConfig(config)
		if err != nil {
			return err
		}
		pods := core.Pods(metav1.NamespaceDefault)
		list, err := pods.List(cmd.Context(), metav1.ListOptions{FieldSelector: "spec.schedulerName=" + binder})
		if err != nil {
			return err
		}
		var binding errgroup.Group
		binding.SetLimit(callsInFlight)
		all := backlog{nodes: len(list.Items) / podsPerNode}
		for _, pod := range list.Items {
			binding.Go(func() error {
				node, err := all.dealtNode(pod.Name)
				if err != nil {
					return err
				}
				return pods.Bind(cmd.Context(), &v1.Binding{
					ObjectMeta: metav1.ObjectMeta{Name: pod.Name},
					Target:     v1.ObjectReference{Kind: "Node", Name: node},
				}, metav1.CreateOptions{})
			})
		}
		if err := binding.Wait(); err != nil {
			return err
		}
		<-cmd.Context().Done()
		return nil
	}}
}
