package release

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"testing"
)

// imageConfig is the part of an OCI image's configuration that a container runtime acts on, and the labels.
type imageConfig struct {
	User            string
	Entrypoint, Cmd []string
	Labels          map[string]string
}

func decode(t *testing.T, text string, into any) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), into))
}

func checkImage(t *testing.T, image, version, commit string) {
	s := newShell(t)
	s.run(t, "crane", "validate", "--remote", image)
	var index struct {
		MediaType string
		Manifests []struct {
			Platform struct{ OS, Architecture string }
		}
	}
	decode(t, s.run(t, "crane", "manifest", image), &index)
	var platforms []string
	for _, manifest := range index.Manifests {
		platforms = append(platforms, manifest.Platform.OS+"/"+manifest.Platform.Architecture)
	}
	if index.MediaType != "application/vnd.oci.image.index.v1+json" ||
		!slices.Equal(platforms, []string{"linux/amd64", "linux/arm64"}) {
		t.Fatalf("the image is not an OCI index of both platforms: %+v", index)
	}
	for _, platform := range platforms {
		t.Run(platform, func(t *testing.T) {
			root, config := unpack(t, image, platform)
			checkConfig(t, config, version, commit)
			checkBinary(t, root+config.Entrypoint[0], platform, version)
			_, err := os.Stat(root + "/LICENSE")
			must(t, err)
			if platform == hostPlatform {
				checkEntryPoint(t, root, config, version)
			}
		})
	}
}

// unpack pulls one platform's image, and returns the directory that has its files.
func unpack(t *testing.T, image, platform string) (root string, config imageConfig) {
	s := newShell(t)
	root = s.path("root")
	must(t, os.Mkdir(root, 0o755))
	s.run(t, "crane", "export", "--platform", platform, image, "files.tar")
	s.run(t, "tar", "-xpf", "files.tar", "-C", root)
	var file struct{ Config imageConfig }
	decode(t, s.run(t, "crane", "config", "--platform", platform, image), &file)
	return root, file.Config
}

func checkConfig(t *testing.T, config imageConfig, version, commit string) {
	// The Dockerfile is the other way to an image, and the chart must work with both.
	dockerfile, err := os.ReadFile(projectRoot + "/Dockerfile")
	must(t, err)
	wantText(t, string(dockerfile),
		fmt.Sprintf("\nUSER %s\nENTRYPOINT %q\nCMD %q\n", config.User, config.Entrypoint, config.Cmd))
	for key, want := range map[string]string{
		"version": version, "revision": commit, "source": "https://" + module, "licenses": "Apache-2.0",
	} {
		if got := config.Labels["org.opencontainers.image."+key]; got != want {
			t.Errorf("the label %s is %q, want %q", key, got, want)
		}
	}
}

func checkEntryPoint(t *testing.T, root string, config imageConfig, version string) {
	// The chart sets runAsNonRoot, which a kubelet grants only to a user that is a number other than 0.
	var user syscall.Credential
	if _, err := fmt.Sscanf(config.User, "%d:%d", &user.Uid, &user.Gid); err != nil || user.Uid == 0 {
		t.Fatalf("a kubelet would refuse the user %q", config.User)
	}
	isRoot := os.Geteuid() == 0
	if !isRoot {
		t.Log("only root can change the user and the root directory, so the entry point runs with neither changed")
	}
	entryPoint := func(args ...string) *exec.Cmd {
		cmd := exec.CommandContext(t.Context(), config.Entrypoint[0], args...)
		cmd.Env = []string{"HOME=/", "KUBECONFIG=/none"}
		if isRoot {
			cmd.Dir = "/"
			cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root, Credential: &user}
		} else {
			cmd.Dir = root
			cmd.Path = root + cmd.Path
		}
		return cmd
	}
	copyExamples(t, root)
	checkMainJob(t, version, func(args ...string) string { return output(t, entryPoint(args...)) })
	wantText(t, refusal(t, entryPoint(config.Cmd...)), "there is no cluster")
}
