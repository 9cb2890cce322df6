package plan

// ShellHook returns the variables by which an interactive shell's hooks find `parcaid guest`.
func ShellHook(program, socket string) []string {
	return []string{"PARCAI_HOOK=" + program, "PARCAI_HOOK_SOCKET=" + socket}
}

// startupFiles go in ownFolder. They find it through ZDOTDIR, so no path is ever
// pasted into a script. History is written line by line, to survive a kill.
//
// Their hooks tell the daemon of each line, after the user's own hooks. A line
// that the user keeps out of the shell's history is told without its text.
var startupFiles = map[string]string{
	"bashrc": bashStartup,
	// The system's completions look foreign-owned here, and compinit would ask about them.
	".zshenv": "skip_global_compinit=1\n",
	".zshrc":  zshStartup,
	"shrc": `PS1='[parcai] $ '
HISTFILE=$ZDOTDIR/sh_history
`,
}

// Bash expands PS0 before each line, from 4.4 on, and that leaves the DEBUG trap to the user. Only
// its history has the line. A mark of the newest entry, which PS0 assigns, shows whether that is a new one.
const bashStartup = `[ -r ~/.bashrc ] && . ~/.bashrc
PS1='[parcai] \w \$ '
HISTFILE=$ZDOTDIR/bash_history HISTSIZE=10000 HISTFILESIZE=10000
shopt -s histappend checkwinsize promptvars
__parcai_mark() {
	__parcai_line=$(HISTTIMEFORMAT= builtin history 1)
	__parcai_line=${__parcai_line#"${__parcai_line%%[0-9]*}"}
	local number=${__parcai_line%%[!0-9]*}
	__parcai_line=${__parcai_line:${#number}+2}
	__parcai_newest=$((${number:-0} << 24 | ${#__parcai_line}))
}
__parcai_begin() {
	local before=$__parcai_newest
	__parcai_mark
	builtin echo "$__parcai_newest"
	[[ $before != "$__parcai_newest" ]] || __parcai_line=
	export PARCAI_LINE=${__parcai_line:0:16384}
	exec "$PARCAI_HOOK" guest "$PARCAI_HOOK_SOCKET" line $$
} 2>/dev/null
__parcai_prompt() {
	builtin history -a
	[[ $PS1 == *'[parcai]'* ]] || PS1="[parcai] $PS1"
	((BASH_VERSINFO[0] * 100 + BASH_VERSINFO[1] >= 404)) && [[ -x ${PARCAI_HOOK-} ]] || return 0
	[[ ${PS0-} == *__parcai_begin* ]] || PS0=${PS0-}'${-:0:0*(__parcai_newest=0+$(__parcai_begin)+0)}'
	__parcai_mark
	"$PARCAI_HOOK" guest "$PARCAI_HOOK_SOCKET" prompt $$ || :
} 2>/dev/null
if [[ ${PROMPT_COMMAND[1]+array} ]]; then
	PROMPT_COMMAND+=('{ __parcai_prompt; } 2>/dev/null')
else
	PROMPT_COMMAND=${PROMPT_COMMAND-}$'\n{ __parcai_prompt; } 2>/dev/null'
fi
`

const zshStartup = `[[ -r ~/.zshrc ]] && source ~/.zshrc
PROMPT='[parcai] %~ %# '
HISTFILE=$ZDOTDIR/zsh_history HISTSIZE=10000 SAVEHIST=10000
setopt inc_append_history
__parcai_tell() {
	[[ -x ${PARCAI_HOOK-} ]] && "$PARCAI_HOOK" guest "${PARCAI_HOOK_SOCKET-}" $1 $$ 2>/dev/null || :
}
__parcai_begin() {
	local -x PARCAI_LINE=${1:0:16384}
	if [[ -o hist_ignore_space && $1 == ' '* ]]; then
		PARCAI_LINE=
	fi
	__parcai_tell line
}
__parcai_prompt() { __parcai_tell prompt; }
preexec_functions+=(__parcai_begin)
precmd_functions+=(__parcai_prompt)
`

const fishStartup = `function fish_prompt; printf '[parcai] %s> ' (prompt_pwd); end
function __parcai_tell
	test -x "$PARCAI_HOOK"; and $PARCAI_HOOK guest "$PARCAI_HOOK_SOCKET" $argv $fish_pid 2>/dev/null
end
function __parcai_begin --on-event fish_preexec
	set -lx PARCAI_LINE (string sub -l 16384 -- $argv[1] | string collect)
	if string match -q -- ' *' $argv[1]; or test -n "$fish_private_mode"
		set PARCAI_LINE ''
	end
	__parcai_tell line
end
function __parcai_prompt --on-event fish_prompt
	__parcai_tell prompt
end
`
