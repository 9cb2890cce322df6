// Package mcpserver offers the sandbox to a model, as tools of the Model Context
// Protocol. It is a client of the daemon like any other, and never answers a
// prompt, settles a change or undoes one in a real file.
package mcpserver

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"google.golang.org/protobuf/proto"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/process"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/internal/version"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

type server struct {
	daemon *client.Client
	terms
	undone undos
}

// Serve speaks MCP on stdin and stdout until stdin ends. Its one argument is
// what `parcaictl mcp` made of the user's flags: an ExecStart, in base64.
func Serve(ctx context.Context, args []string) error {
	start, err := decode(args)
	if err != nil {
		return err
	}
	start.Umask, start.Environ = new(process.Umask()), rpc.Bytes(os.Environ()...)

	daemon, err := client.Connect(ctx, client.Options{OnVersionMismatch: warnOfVersion})
	if err != nil {
		return err
	}
	defer daemon.Close()
	s := &server{daemon: daemon, terms: terms{start}}
	status, err := s.firstPage(ctx)
	if err != nil {
		return err
	}
	start.Target.Project = status.GetProject() // Asked once, so that no .git made later can move it.
	return s.tools().Run(ctx, newTransport(os.Stdin, os.Stdout))
}

func decode(args []string) (*parcaiv1.ExecStart, error) {
	if len(args) == 1 {
		start := &parcaiv1.ExecStart{}
		encoded, err := base64.StdEncoding.DecodeString(args[0])
		if err == nil && proto.Unmarshal(encoded, start) == nil && start.GetTarget() != nil && start.GetFlags() != nil {
			return start, nil
		}
	}
	return nil, problem.New("only parcaictl starts the MCP server").Hint("run `parcaictl mcp`")
}

func warnOfVersion(daemon, ours string) {
	fmt.Fprintf(os.Stderr, "parcaid: the running daemon is version %s, and this MCP server is version %s\n", termsafe.Line(daemon), ours)
}

// firstPage returns the start of the status, and leaves the notices for a later call.
func (s *server) firstPage(ctx context.Context) (*parcaiv1.StatusResponse, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.daemon.API().Status(ctx, &parcaiv1.StatusRequest{Target: s.start.GetTarget(), LeaveNotices: true})
	if err != nil {
		return nil, err
	}
	return stream.Recv()
}

// withHint is an error as the model reads it. The SDK passes on only the text.
func withHint(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(worded(termsafe.Line(err.Error()), termsafe.Line(forTheModel(problem.HintOf(err)))))
}

func worded(message, hint string) string {
	if hint == "" {
		return message
	}
	return message + "\nhint: " + hint
}

func add[In, Out any](to *mcp.Server, tool *mcp.Tool, handle mcp.ToolHandlerFor[In, Out]) {
	mcp.AddTool(to, tool, func(ctx context.Context, request *mcp.CallToolRequest, in In) (*mcp.CallToolResult, Out, error) {
		result, out, err := handle(ctx, request, in)
		return result, out, withHint(err)
	})
}

func (s *server) tools() *mcp.Server {
	tools := mcp.NewServer(&mcp.Implementation{Name: "parcai", Version: version.String()}, &mcp.ServerOptions{
		Instructions: s.instructions(),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	add(tools, s.runTool(), s.run)
	add(tools, readingTool("status", "List staged changes",
		"List the changes that commands made in the sandbox and that have not reached the real project."), s.status)
	add(tools, readingTool("diff", "Show staged changes",
		"Show the staged changes as a patch. A long one is cut in the middle: name paths to see the rest."), s.diff)
	add(tools, readingTool("history", "List steps",
		"List the steps, newest first. Each command that changed files is one. Name paths to learn which commands changed them."), s.history)
	add(tools, readingTool("show", "Show a step",
		"Show what one step changed, as a patch. A long one is cut in the middle: name paths to see the rest."), s.show)
	if s.applies() {
		return tools // Its work is real at once. A staged reverse would only stand in the next command's way.
	}
	add(tools, undoingTool("undo", "Undo a step",
		"Reverse what one step did in the sandbox, or only some of its paths, whatever program did it: deleted and overwritten files come back. "+
			"Later work stays, and if that changed the same lines, nothing is done. It never changes a real file, and redo takes it back. "+
			"History also lists other people's commands: undo those only if the user asks."), s.undo)
	add(tools, undoingTool("redo", "Redo", "Take back your newest undo. Call it again for the one before."), s.redo)
	return tools
}

func readingTool(name, title, description string) *mcp.Tool {
	return &mcp.Tool{Name: name, Title: title, Description: description, Annotations: &mcp.ToolAnnotations{
		ReadOnlyHint: true, IdempotentHint: true, DestructiveHint: new(false), OpenWorldHint: new(false),
	}}
}

func (s *server) instructions() string {
	fate := "Changes to the project are staged in a clone: later commands see them, but your other tools and the user's editor " +
		"do not until the user runs `parcaictl apply`."
	if s.applies() {
		fate = "Changes reach the real project when each command ends, but for conflicts and files that the host could run, which stay staged."
	}
	return "These tools run shell commands in a sandbox for the project " + termsafe.Name(s.project()) + ". " + fate +
		" Only the user can approve, apply, or undo a change to a real file. A hint that names a `parcaictl` command or a flag is for the user: pass it on."
}
