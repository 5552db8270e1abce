# shellcheck shell=bash
# What scripts/release and scripts/push-image share.

# With this set, cd could go to another directory of the same name.
unset CDPATH

# fail prints its arguments, each on a line, and ends the script.
fail() {
	printf '%s: ' "$(basename "$0")" >&2
	printf '%s\n' "$@" >&2
	exit 1
}

# need fails unless all the programs are on the PATH, and says how to install each that is not.
need() {
	local program missing=()
	for program in "$@"; do
		command -v "$program" >/dev/null || missing+=("  $program: $(how_to_install "$program")")
	done
	[ ${#missing[@]} = 0 ] || fail "install these programs, and put them on the PATH:" "${missing[@]}"
}

how_to_install() {
	case $1 in
	crane) echo "go install github.com/google/go-containerregistry/cmd/crane@v0.21.6, or brew install crane" ;;
	git) echo "https://git-scm.com/downloads" ;;
	go) echo "https://go.dev/doc/install" ;;
	helm) echo "https://helm.sh/docs/intro/install, or brew install helm" ;;
	esac
}

# check_repository insists on a registry's host, since crane would send a name without a host to Docker Hub.
check_repository() {
	local host='(localhost|[a-z0-9-]+(\.[a-z0-9-]+)+)(:[0-9]+)?|[a-z0-9-]+:[0-9]+'
	local pattern="^($host)(/[a-z0-9]+([._-]+[a-z0-9]+)*)+\$"
	[[ $1 =~ $pattern ]] || fail "\"$1\" is not a repository" \
		"Write the registry's host and a name, in lower case and with no tag, such as registry.example.com/team/allot."
}
