package kube

import "testing"

func TestAPodNeedsTheFeaturesThatItUses(t *testing.T) {
	for feature, use := range map[string]string{
		"RestartAllContainersOnContainerExits": "spec: {initContainers: " +
			"[{restartPolicyRules: [{action: RestartAllContainers}]}]}",
		"UserNamespacesHostNetworkSupport": "spec: {hostNetwork: true, hostUsers: false}",
		"VolumeBindMountOptions": "spec: {containers: " +
			"[{volumeMounts: [{name: a}, {name: b, bindMountOptions: [noexec]}]}]}",
	} {
		t.Run(feature, func(t *testing.T) {
			c := newOneNode(t, "declaredFeatures: [Other]")
			c.watch.put(c.pod("plain", 1))
			c.watch.put(c.pod("ours", 1, use))
			c.wantStarted(false, "without the feature")
			if c.watch.pod("ns/plain").Spec.NodeName == "" {
				t.Error("a pod that needs no feature has not started")
			}
			upgraded := c.watch.node("n").DeepCopy()
			upgraded.Status.DeclaredFeatures = []string{"Other", feature}
			_, _ = trim(upgraded)
			if err := c.watch.nodes.GetStore().Update(upgraded); err != nil {
				t.Fatal(err)
			}
			c.mailbox.putNode("n")
			c.wantStarted(true, "with the feature")
		})
	}
}
