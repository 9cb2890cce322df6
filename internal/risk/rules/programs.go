package rules

import (
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/risk/script"
)

// role is what the general rules may take a program's words for. One that is not listed may be anything.
type role uint8

const (
	// inert has words that are text, files, or those of the project's own code. They are no command, and no verb.
	inert role = iota + 1
	// local removes only from this machine. It may publish a package, and it may run a command.
	local
	// client is a service's, even where it names no server, so that its rm is not a package manager's.
	client
)

var roles = sync.OnceValue(func() map[string]role {
	all := map[string]role{}
	for role, list := range map[role]string{inert: inertPrograms, local: localPrograms, client: clientPrograms} {
		for name := range strings.FieldsSeq(list) {
			all[name] = role
		}
	}
	return all
})

const (
	inertPrograms = `
		: . [ [[ alias bind cd compgen complete declare echo eval exit export false getopts hash help history kill let local popd
		print printf pushd read readonly return set shift source test trap true type typeset unalias unset wait
		apropos cheat dict info man tldr whatis where whereis which banner cowsay figlet logger mail notify-send say wall yes
		ack ag ast-grep awk bat cat cmp column comm cut diff egrep expr fgrep fold fzf gawk grep head jq less look more nl od paste
		patch rev rg sd sed seq sort split strings tac tail tr uniq wc xxd yq base64 md5sum sha1sum sha256sum date sleep tput
		basename df dirname du eza file install ln locate ls lsof mkdir mktemp open pgrep pidof pkill killall ps readlink realpath
		stat touch tree xdg-open 7z gunzip gzip unzip xz zip scp sftp dig host nslookup ping openssl gpg ssh-keygen
		code emacs nano nvim vi vim aider claude codex gemini llm parcaictl
		cc clang clang++ g++ gcc ld javac kotlinc rustc swiftc tsc go zig swift cabal dune ghc gofmt
		ruby perl lua Rscript julia elixir groovy osascript tsx ts-node vite vitest jest mocha ava cypress playwright eslint prettier
		pytest py.test unittest tox nox coverage pylint flake8 mypy ruff black isort rspec rubocop phpunit ctest sqlfluff sqlglot
		ant bazel bazelisk buck2 cmake grunt gulp invoke inv mage meson moon ninja nx poe sbt scons task xcodebuild
		debug die error fail log usage warn yalc call findstr for goto if rem title write`
	localPrograms = `
		apk apt apt-get aptitude brew choco dnf dpkg emerge flatpak guix nix nix-env nix-shell nix-store pacman pkg port rpm scoop snap
		winget yay yum zypper asdf corepack devbox direnv fnm mise n nvm proto rustup rvm sdk tfenv volta
		conan cpan cpanm luarocks opam pip pipx spack vcpkg bower jspm lerna changeset jsr ovsx vsce
		conda mamba micromamba pixi poetry pipenv pdm hatch rye uv flit maturin bundle rbenv pyenv virtualenv pre-commit husky lefthook
		bzr cvs darcs fossil quilt repo stg stow chezmoi ccache sccache jupyter ipython sqlite-utils
		adb avdmanager sdkmanager simctl xcrun defaults dscl launchctl pm2 security supervisorctl watchman screen
		at btrfs crontab dconf deluser dkms efibootmgr firewall-cmd gio gsettings ifconfig ip ip6tables ipset iptables journalctl
		keytool loginctl losetup machinectl mdadm modprobe nft nmcli ovs-vsctl pactl rc-update resolvectl route service sysctl systemctl tc
		udisksctl ufw update-alternatives update-rc.d usermod xdotool xrandr brctl bluetoothctl trash
		bcdedit certutil cmdkey dism fsutil net netsh pnputil powercfg reg sc schtasks vssadmin wevtutil wmic wsl`
	clientPrograms = `
		argocd az azcopy b2 cf consul doctl flux fly flyctl gcloud gsutil heroku istioctl linkerd mc nomad op railway s3cmd s5cmd sam
		serverless sls sst supabase vault velero cdk cdktf bq doppler eas firebase hcloud kamal nats restic borg kopia rpk turso
		amplify azd cap dep hardhat mina`
)

// known reports whether a program has a rule or a role that could make something of its words.
func known(name string) bool {
	return effectRules()[name] != nil || innerRules()[name] != nil || roles()[name] == client
}

// family is the name under which the tables know a program.
func family(call script.Call) string {
	if call.Function {
		return ""
	}
	switch name := call.Program(); {
	case strings.HasPrefix(name, "mkfs.") || strings.HasPrefix(name, "newfs_"):
		return "mkfs"
	case oneOf(name, "python*|php*|pip*"):
		return strings.TrimRight(name, "0123456789.")
	default:
		return name
	}
}

// packageProgram is the program of a package that is named as in @scope/name@version or name[extra]==version.
func packageProgram(word script.Word) script.Word {
	if word.Unknown != "" || oneOf(word.Text, ".*|/*") {
		return word
	}
	name := strings.TrimPrefix(word.Text, "@")
	if at := strings.IndexAny(name, "@=<>~["); at > 0 {
		name = name[:at]
	}
	if scope, inScope, scoped := strings.Cut(name, "/"); scoped && inScope == "cli" {
		name = scope
	} else if scoped {
		name = inScope
	}
	word.Text = name
	// A package often has a word more than its program: aws-cdk, firebase-tools, awscli.
	short, _, _ := strings.Cut(name, "-tools")
	for _, spelling := range []string{name, strings.TrimSuffix(strings.TrimSuffix(short, "cli"), "-"), strings.TrimPrefix(name, "aws-")} {
		if known(spelling) {
			word.Text = spelling
			break
		}
	}
	return word
}

// isProduct reports whether a word that is a verb or a local thing elsewhere names one of a vendor's services.
func isProduct(program, word string) bool {
	switch program {
	case "gh", "glab", "gcloud":
		return oneOf(word, "run|cache")
	case "az", "oci":
		return oneOf(word, "run|config|profile|plan|version|task|search")
	}
	return false
}
