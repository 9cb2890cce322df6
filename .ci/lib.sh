# shellcheck shell=bash
# What the scripts here share. They source it from the top of the checkout.

cache=${XDG_CACHE_HOME:-$HOME/.cache}/parcai-ci

# The newest git lies outside the cache, since tests run as a user who cannot reach the caller's home.
new_git=/var/tmp/parcai-ci-git-$EUID
export PARCAI_TEST_NEW_GIT=${PARCAI_TEST_NEW_GIT:-$new_git/bin/git}

step() { printf '\n== %s (at %ds)\n' "$*" "$SECONDS"; }

fail() {
	printf '%s: %s\n' "$0" "$*" >&2
	exit 1
}

# tool NAME ARGS... runs a pinned tool, which it installs at first use.
tool() {
	local name=$1 source prebuilt='' dir
	shift
	case $name in
	actionlint) source=github.com/rhysd/actionlint/cmd/actionlint@v1.7.12 prebuilt=1.7.12 ;;
	golangci-lint) source=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0 ;;
	goreleaser) source=github.com/goreleaser/goreleaser/v2@v2.15.1 prebuilt=2.11.2 ;;
	*) fail "no version of $name is pinned" ;;
	esac
	dir=$cache/$name-${source##*@}${prebuilt:+-$prebuilt}
	# Compiling these takes minutes.
	if [[ ! -x $dir/bin/$name && -n $prebuilt ]] && command -v micromamba >/dev/null; then
		micromamba create -y -q -p "$dir" -c conda-forge "$name=$prebuilt" >&2 || true
	fi
	[[ -x $dir/bin/$name ]] || env -u GOOS -u GOARCH GOBIN="$dir/bin" go install "$source"
	"$dir/bin/$name" "$@"
}

# unprivileged HOME COMMAND... runs in that folder with a bare environment and,
# when started as root, as the user that the tests drop to.
unprivileged() (
	local home=$1 drop=()
	shift
	if ((EUID == 0)); then
		chown -hR 61234:61234 "$home"
		drop=(setpriv --reuid 61234 --regid 61234 --clear-groups)
	fi
	cd "$home" || exit
	"${drop[@]}" env -i HOME="$home" PATH=/usr/bin:/bin:/usr/sbin:/sbin LC_ALL=C "$@"
)
