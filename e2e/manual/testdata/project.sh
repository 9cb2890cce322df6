# The project in which every section of the manual starts.
git init -q -b main
git config user.name Me
git config user.email me@example.test
echo '# Demo' >README.md
echo hello >index.html
printf '%s\n' .env 'dev.db*' notes.txt >.gitignore
git add -A
git commit -q -m 'Start the demo'
echo 'my notes' >notes.txt

# eventually repeats a command until it succeeds, for at most 30 seconds.
eventually() {
	for _ in $(seq 300); do
		"$@" >/dev/null 2>&1 && return
		sleep 0.1
	done
	"$@"
}

trap 'kill $(jobs -p) 2>/dev/null' EXIT
