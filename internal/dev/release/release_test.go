package release

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestAnUntaggedCommitIsReleasedForEveryPlatform(t *testing.T) {
	needBuildFlag(t)
	needTools(t, "crane", "helm")
	checkout := newCheckout(t)
	commit := checkout.run(t, "git", "rev-parse", "HEAD")
	must(t, os.WriteFile(checkout.path("cmd/allot/untracked.go"), []byte("this does not compile"), 0o600))
	out := filepath.Join(t.TempDir(), "a release")

	printed := checkout.run(t, "scripts/release", out)
	version := regexp.MustCompile(`v0\.0\.0-\d{14}-` + commit[:12]).FindString(printed)
	if version == "" {
		t.Fatalf("no file has a version that names the commit %s:\n%s", commit, printed)
	}
	chart := "allot-" + version[1:] + ".tgz"
	files := []string{chart, "allot-" + version + "-image.tar"}
	for _, platform := range []string{"darwin/amd64", "darwin/arm64", "linux/amd64", "linux/arm64"} {
		name := "allot-" + version + "-" + strings.ReplaceAll(platform, "/", "-")
		files = append(files, name+".tar.gz")
		t.Run("archive for "+platform, func(t *testing.T) { checkArchive(t, out, name, platform, version) })
	}
	t.Run("checksums", func(t *testing.T) { checkChecksums(t, out, version, files) })

	repository := startRegistry(t) + "/team/allot"
	image := checkout.run(t, "scripts/push-image", out, repository)
	digest := checkout.run(t, "crane", "digest", repository+":"+version)
	if want := repository + ":" + version + "@" + digest; image != want {
		t.Fatalf("got the reference %q, want %q", image, want)
	}
	t.Run("image", func(t *testing.T) { checkImage(t, image, version, commit) })
	t.Run("chart", func(t *testing.T) {
		chart := filepath.Join(out, chart)
		checkChartVersion(t, chart, version)
		wantText(t, checkout.refusal(t, "helm", "template", "allot", chart), "set image")
		wantText(t, checkout.run(t, "helm", "template", "allot", chart, "--set", "image="+image), imageField(image))
	})
}

// This is the workflow's use of the two scripts.
func TestATaggedReleasesChartNamesTheImageThatIsPushedLater(t *testing.T) {
	needBuildFlag(t)
	needTools(t, "crane", "helm")
	checkout := newCheckout(t)
	checkout.run(t, "git", "tag", "v1.2.3")
	checkout.run(t, "git", "checkout", "--detach", "v1.2.3")
	repository := startRegistry(t) + "/allot"

	checkout.run(t, "scripts/release", "--repository", repository, "dist", "linux/amd64")
	if changes := checkout.run(t, "git", "status", "--porcelain"); changes != "" {
		t.Errorf("the release has changed the checkout:\n%s", changes)
	}
	checkArchive(t, checkout.path("dist"), "allot-v1.2.3-linux-amd64", "linux/amd64", "v1.2.3")
	checkChartVersion(t, checkout.path("dist/allot-1.2.3.tgz"), "v1.2.3")
	rendered := checkout.run(t, "helm", "template", "allot", "dist/allot-1.2.3.tgz")
	wantText(t, rendered, imageField(checkout.run(t, "scripts/push-image", "dist", repository)))

	// A second build has the same digest, and the script in its archive can push it.
	again := newShell(t)
	again.run(t, checkout.path("scripts/release"), ".", "linux/amd64")
	again.run(t, "tar", "-xzf", "allot-v1.2.3-linux-amd64.tar.gz")
	image := again.run(t, "allot-v1.2.3-linux-amd64/scripts/push-image", "allot-v1.2.3-image.tar", repository)
	wantText(t, rendered, imageField(image))
}

func imageField(image string) string { return fmt.Sprintf("image: %q", image) }

func checkChecksums(t *testing.T, directory, version string, files []string) {
	var want []string
	for _, name := range files {
		content, err := os.ReadFile(filepath.Join(directory, name))
		must(t, err)
		want = append(want, fmt.Sprintf("%x  %s", sha256.Sum256(content), name))
	}
	listed, err := os.ReadFile(filepath.Join(directory, "allot-"+version+".sha256"))
	must(t, err)
	got := strings.Split(strings.TrimSpace(string(listed)), "\n")
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		t.Errorf("got the checksums %q, want %q", got, want)
	}
	entries, err := os.ReadDir(directory)
	must(t, err)
	if len(entries) != len(files)+1 {
		t.Errorf("some of these files have no checksum: %v", entries)
	}
}

func checkArchive(t *testing.T, directory, name, platform, version string) {
	s := newShell(t)
	s.run(t, "tar", "-xzf", filepath.Join(directory, name+".tar.gz"))
	s.directory = s.path(name)
	// examples/role.yaml is a link into the chart.
	for _, file := range []string{"LICENSE", "README.md", "docs/internals/releasing.md", "examples/role.yaml"} {
		_, err := os.Stat(s.path(file))
		must(t, err)
	}
	checkChartVersion(t, s.path("charts/allot"), version)
	checkBinary(t, s.path("allot"), platform, version)
	if platform == hostPlatform {
		checkMainJob(t, version, func(args ...string) string { return s.run(t, "./allot", args...) })
		wantText(t, s.run(t, "./kubectl-allot", "usage", "--help"), "kubectl allot usage")
	}
}

// checkBinary reads what Go has recorded, which works for the platforms that cannot run here too.
func checkBinary(t *testing.T, path, platform, version string) {
	t.Helper()
	info, err := buildinfo.ReadFile(path)
	must(t, err)
	settings := map[string]string{}
	for _, setting := range info.Settings {
		settings[setting.Key] = setting.Value
	}
	if got := settings["GOOS"] + "/" + settings["GOARCH"]; got != platform || info.Main.Version != version {
		t.Errorf("%s is %s for %s, want %s for %s", path, info.Main.Version, got, version, platform)
	}
	if settings["CGO_ENABLED"] != "0" {
		t.Errorf("%s may need a C library", path)
	}
}

func checkChartVersion(t *testing.T, chart, version string) {
	t.Helper()
	metadata := newShell(t).run(t, "helm", "show", "chart", chart) + "\n"
	wantText(t, metadata, "\nappVersion: "+version+"\n")
	wantText(t, metadata, "\nversion: "+version[1:]+"\n")
}
