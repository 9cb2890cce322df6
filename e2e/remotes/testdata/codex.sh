for word; do
	hook=${word#*command=\"}; hook=${hook%%\",timeout*}
	case $word in hooks.PreToolUse=*) gate=$hook ;; hooks.PostToolUse=*) record=$hook ;; esac
done
send() { printf '{"cwd":"%s","hook_event_name":"%s","tool_name":"Bash","tool_use_id":"1","tool_input":{"command":"%s"}}' "$PWD" "$2" "$3" | sh -c "$1"; }
call() { send "$gate" PreToolUse "$1" && sh -c "$1"; send "$record" PostToolUse; }
eval "$word"
