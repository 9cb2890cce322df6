package main

import (
	"fmt"
	"os/exec"
)

// amongCredentials is warmExec with ten tokens in .env and ten in the environment, and no configuration.
func amongCredentials(l *lab, project string) (side, error) {
	return withCredentials(l, project, "true", "0\n")
}

func amongRealCredentials(l *lab, project string) (side, error) {
	return withCredentials(l, project, `echo '{"secrets": false}' >.parcai.json && "$1" trust`, "10\n")
}

// withCredentials runs configure on the host, and checks how many of the file's tokens a command then finds.
func withCredentials(l *lab, project, configure, found string) (side, error) {
	var file string
	var variables []string
	for i := range 10 {
		file += fmt.Sprintf("FILE_%d_TOKEN=ghp_%.12s%024d\n", i, madeUpToken, i)
		variables = append(variables, fmt.Sprintf("SHELL_%d_TOKEN=ghp_%024d%.12s", i, i, madeUpToken))
	}
	if _, err := output(l.command(project, "sh", "-c", `printf %s "$0" >.env && `+configure, file, l.parcai(project).Path)); err != nil {
		return side{}, err
	}
	wrap := func(argv ...string) *exec.Cmd {
		cmd := l.parcai(project, append([]string{"exec", "--"}, argv...)...)
		cmd.Env = append(cmd.Env, variables...)
		return cmd
	}
	if err := expect(wrap("sh", "-c", `grep -cF "$0" .env; test -s .env`, madeUpToken[:12]), found); err != nil {
		return side{}, err
	}
	return runTrue(project, wrap)
}
