package cli

import (
	"encoding/base64"
	"os"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/service"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

func (a *app) mcpCommand() *cobra.Command {
	var flags runFlags
	command := a.command("mcp [flags]", "Serve the sandbox to a model, as MCP tools on stdio", 0,
		func(command *cobra.Command, _ []string) error {
			if a.json {
				return misuse(command, "--json does not apply: the server speaks only MCP")
			}
			target, err := a.target()
			if err != nil {
				return err
			}
			if flags.policy.Mode, err = flags.mode(); err != nil {
				return misuse(command, "%w", err)
			}
			// The environment is inherited. In an argument, every user could read it.
			return becomeMCPServer(&parcaiv1.ExecStart{
				Target: target, Flags: &flags.policy, Shell: []byte(flags.shell), TimeoutMs: uint64(flags.timeout),
			})
		})
	command.Long = "Serve the tools run, status and diff over the Model Context Protocol, on stdin and\n" +
		"stdout. The flags hold for every command, and the model cannot change them.\n" +
		"Prompts go to `parcaictl watch`."
	command.Example = "  claude mcp add parcai -- parcaictl mcp --no-network"

	var exec cobra.Command
	flags.addTo(&exec)
	for _, name := range []string{"allow", "rw", "socket", "device", "deny", "env", "no-network", "secrets", "apply", "verbose", "shell", "backend"} {
		command.Flags().AddFlag(exec.Flags().Lookup(name))
	}
	flags.timeout = timeoutFlag(time.Hour.Milliseconds())
	command.Flags().Var(&flags.timeout, "timeout", "the longest that the model may let a command run; 0 is no limit")
	command.Flags().Lookup("timeout").DefValue = "1h"
	return command
}

// becomeMCPServer replaces this process with parcaid, which links the MCP SDK so
// that no start of parcaictl pays for it. mcpserver.Serve reads the argument.
func becomeMCPServer(terms *parcaiv1.ExecStart) error {
	program, err := service.FindDaemon()
	if err != nil {
		return err
	}
	encoded, err := proto.Marshal(terms)
	if err != nil {
		return err
	}
	err = syscall.Exec(program, []string{program, "mcp", base64.StdEncoding.EncodeToString(encoded)}, os.Environ())
	return problem.New("cannot start %s as the MCP server: %w", program, err)
}
