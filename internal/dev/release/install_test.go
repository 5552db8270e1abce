package release

import "testing"

// "go install MODULE@VERSION" is stricter than a build in a checkout. It refuses replace lines in go.mod, and has only
// the files that a module's zip may hold.
func TestGoInstallsATagFromAGitURL(t *testing.T) {
	needBuildFlag(t)
	checkout := newCheckout(t)
	checkout.run(t, "git", "tag", "v1.2.3")
	s := newShell(t)
	s.run(t, "git", "clone", "--bare", checkout.directory, "allot.git")
	s.env = append(s.env,
		// git fetches the project's URL from the bare clone.
		"GOPRIVATE="+module, "GONOPROXY="+module, "GOSUMDB=off", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://"+s.path("allot.git")+".insteadOf", "GIT_CONFIG_VALUE_0=https://"+module,
		// The user's module cache serves the dependencies, and must not keep this made-up version.
		"GOPROXY=file://"+s.run(t, "go", "env", "GOMODCACHE")+"/cache/download", "GOMODCACHE="+s.path("modules"),
		// With a release's flags, the dependencies are not compiled again.
		"GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "GOBIN="+s.directory,
	)

	s.run(t, "go", "install", module+"/cmd/allot@v1.2.3")
	copyExamples(t, s.directory)
	checkMainJob(t, "v1.2.3", func(args ...string) string { return s.run(t, "./allot", args...) })
}
