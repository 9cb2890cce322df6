// Command parcaid is the per-user daemon that runs commands in sandboxes.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/parcai/parcai/executor"
	"github.com/parcai/parcai/internal/agent"
	"github.com/parcai/parcai/internal/agent/mcpserver"
	"github.com/parcai/parcai/internal/brokercall"
	"github.com/parcai/parcai/internal/cli/tui"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/signcall"
	"github.com/parcai/parcai/internal/sys/service"
	"github.com/parcai/parcai/internal/sys/statedir"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/internal/version"
	"github.com/parcai/parcai/server"
)

func main() {
	executor.Main()
	if len(os.Args) >= 4 && os.Args[1] == "guest" {
		os.Exit(agent.Guest(os.Args[2], os.Args[3:], os.Stdin, os.Stderr))
	}
	if len(os.Args) == 4 && os.Args[1] == agent.PrefixFlag {
		os.Exit(agent.Prefix(os.Args[2], os.Args[3], os.Stderr))
	}
	if signcall.Asked(os.Args[1:]) {
		os.Exit(signcall.Run(os.Args[1:]))
	}
	if code, served := brokercall.Git(os.Args[1:]); served {
		os.Exit(code)
	}
	showVersion := flag.Bool("version", false, "print the version")
	detached := flag.Bool("detached", false, "say nothing on starting, as when a client starts the daemon")
	managed := flag.Bool("service", false, "exit 0 if another daemon serves the folder, so that a service manager does not try again")
	flag.Usage = func() {
		fmt.Fprintf(flag.CommandLine.Output(), "usage: parcaid [flags]\n\nServes $%s (default ~/.parcai) until stopped. parcaictl starts it when needed.\n\n", statedir.Variable)
		flag.PrintDefaults()
	}
	flag.Parse()
	switch {
	case flag.Arg(0) == "mcp":
		if err := mcpserver.Serve(context.Background(), flag.Args()[1:]); err != nil {
			complain(err)
			os.Exit(1)
		}
	case flag.Arg(0) == "review":
		if err := tui.Run(context.Background(), flag.Args()[1:]); err != nil {
			complain(err)
			os.Exit(1)
		}
	case flag.NArg() > 0:
		flag.Usage()
		os.Exit(2)
	case *showVersion:
		fmt.Println("parcaid", version.String())
	default:
		if err := run(*detached); err != nil {
			complain(err)
			if !*managed || !errors.As(err, new(service.TakenError)) {
				os.Exit(1)
			}
		}
	}
}

func complain(err error) {
	fmt.Fprintln(os.Stderr, "parcaid:", termsafe.Line(err.Error()))
	if hint := problem.HintOf(err); hint != "" {
		fmt.Fprintln(os.Stderr, "hint:", termsafe.Line(hint))
	}
}

func run(detached bool) error {
	dir, err := statedir.FromEnv()
	if err != nil {
		return err
	}
	if !detached {
		fmt.Fprintf(os.Stderr, "parcaid: starting on %s; the log is %s\n", termsafe.Name(dir.Socket()), termsafe.Name(dir.Log()))
	}
	resetUmask()
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	return server.Serve(ctx, string(dir))
}
