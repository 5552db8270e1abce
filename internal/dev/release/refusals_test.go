package release

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// unusedRepository is for commands that must be refused before they push. No server can listen on its port.
const unusedRepository = "127.0.0.1:0/allot"

func TestTheScriptsRefuseBadArguments(t *testing.T) {
	needTools(t, "crane", "helm")
	checkout := newCheckout(t)
	must(t, os.Mkdir(checkout.path("two"), 0o700))
	for _, version := range []string{"v1.0.0", "v1.1.0"} {
		must(t, os.WriteFile(checkout.path("two/allot-"+version+"-image.tar"), nil, 0o600))
	}
	for command, want := range map[string]string{
		"release":                                     "usage: scripts/release",
		"release --push dist":                         "there is no flag --push",
		"release dist linux":                          "linux is not a platform",
		"release dist linux/amd64 linux/amd64":        "linux/amd64 is named twice",
		"release dist --repository":                   `"" is not a repository`,
		"release --repository team/allot dist":        `"team/allot" is not a repository`,
		"release --repository REPO dist darwin/arm64": "--repository needs an image",
		"push-image dist":                             "usage: scripts/push-image",
		"push-image dist team/allot":                  `"team/allot" is not a repository`,
		"push-image dist REPO:v1":                     "with no tag",
		"push-image dist REPO":                        "there is no image in dist",
		"push-image docs REPO":                        "there is no image in docs",
		"push-image LICENSE REPO":                     "LICENSE is not a release's image",
		"push-image two REPO":                         "name one of these:\ntwo/allot-v1.0.0-image.tar\n",
	} {
		words := strings.Fields(strings.ReplaceAll(command, "REPO", unusedRepository))
		wantText(t, checkout.refusal(t, "scripts/"+words[0], words[1:]...), want)
	}
}

func TestAReleaseIsOfOneCommit(t *testing.T) {
	needTools(t, "crane", "helm")
	checkout := newCheckout(t)
	must(t, os.WriteFile(checkout.path("README.md"), []byte("changed"), 0o600))
	wantText(t, checkout.refusal(t, "scripts/release", "dist"), "commit or undo your changes")
	must(t, os.RemoveAll(checkout.path(".git")))
	wantText(t, checkout.refusal(t, "scripts/release", "dist"), "is not a git clone")
}

func TestMissingToolsComeWithTheWayToInstallThem(t *testing.T) {
	checkout := newCheckout(t)
	bin := t.TempDir()
	for _, program := range []string{"bash", "basename", "dirname", "git", "go"} {
		path, err := exec.LookPath(program)
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(bin, program)))
	}
	checkout.env = append(checkout.env, "PATH="+bin)
	const crane, helm = "crane: go install github.com/google/go-containerregistry/cmd/crane@", "helm: https://helm.sh"

	message := checkout.refusal(t, "scripts/release", "dist")
	wantText(t, message, crane)
	wantText(t, message, helm)
	wantText(t, checkout.refusal(t, "scripts/push-image", "dist", unusedRepository), crane)
}
