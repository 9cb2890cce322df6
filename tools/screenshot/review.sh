#!/bin/bash
# Makes docs/review.svg from a real screen, on a made-up project in a throw-away folder.
# It needs tmux, git, python3, and parcaictl on PATH:
#
#	tools/screenshot/review.sh >docs/review.svg
set -eu
here=$(cd "$(dirname "$0")" && pwd)
HOME=$(mktemp -d)
export PARCAI_HOME=$HOME/.parcai LANG=C.UTF-8
tmux() { command tmux -u -S "$HOME/tmux" "$@"; }
trap 'tmux kill-server; parcaictl session rm --force; parcaictl daemon stop; rm -rf "$HOME"' EXIT
exec 3>&1 >&2
mkdir -p "$HOME/shop/src"
cd "$HOME/shop"
. "$here/project.sh"

await() {
	for _ in $(seq 100); do
		tmux capture-pane -p | grep -qF "$1" && return
		sleep 0.2
	done
	return 1
}
tmux new-session -d -x 100 -y 19 'TERM=xterm-256color parcaictl review'
await total.js
tmux send-keys / total.js Enter
await 'function total'
tmux capture-pane -p -e | python3 "$here/svg.py" >&3
