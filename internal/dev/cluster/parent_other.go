//go:build !linux

package cluster

import "os/exec"

// killWithParent does nothing, since only Linux can signal a child when its parent ends.
func killWithParent(*exec.Cmd) {}
