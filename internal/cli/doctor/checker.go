package doctor

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/cli/rpc"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

const (
	canary = "parcai's canary\n"
	// plainConfig keeps changes staged, whatever the user's file says.
	plainConfig = `{"on_exit": "ask"}`
)

// checker is one run of the checks.
type checker struct {
	Options
	ctx    context.Context
	report *Report
	client *client.Client

	// root holds home, project and whatever else the checks make.
	root, home, project string
	self, socket        string
	// secret is the made-up token in the environment, and fileSecret the one in .env.
	secret, fileSecret string
	// profile is the text of the sandbox's rules, without any flag.
	profile string
	// offline, if set, is why commands run only without the network.
	offline error

	// variables are added to the probes' environment.
	variables []string

	trusted, staged, applied, masks bool
}

func (c *checker) makeProject() (err error) {
	if c.root, err = os.MkdirTemp("", "parcai-doctor-"); err != nil {
		return err
	}
	root, err := filepath.Abs(c.root)
	if err != nil {
		return err
	}
	if c.self, err = os.Executable(); err != nil {
		return err
	}
	c.root, c.self = hostpath.Real(root), hostpath.Real(c.self)
	c.home, c.project = filepath.Join(c.root, "home"), filepath.Join(c.root, "project")
	c.secret, c.fileSecret = madeUpToken(), madeUpToken()
	return errors.Join(os.Mkdir(c.home, 0o700), plant(filepath.Join(c.project, ".parcai.json"), plainConfig), plant(filepath.Join(c.project, stagedFile), canary),
		plant(filepath.Join(c.project, ".env"), fileVariable+"="+c.fileSecret+"\n"))
}

func plant(path, content string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(content), 0o600)
}

func has(path, content string) bool {
	found, err := os.ReadFile(path)
	return err == nil && string(found) == content
}

// cleanUp tries every step, and notes what it had to leave.
func (c *checker) cleanUp() {
	if c.client != nil {
		defer c.client.Close()
		if err := c.leaveDaemon(); err != nil {
			c.note("cannot clean up in parcaid: "+err.Error(), "remove the sessions of "+c.project+" with `parcaictl session rm --force ID`")
		}
	}
	if err := os.RemoveAll(c.root); err != nil {
		c.note("cannot clean up: "+err.Error(), "delete "+c.root)
	}
}

func (c *checker) leaveDaemon() error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), patience)
	defer cancel()
	api := c.client.API()
	listed, err := api.ListSessions(ctx, &parcaiv1.ListSessionsRequest{})
	for _, session := range listed.GetSessions() {
		if string(session.GetProject()) == c.project {
			_, failure := api.RemoveSession(ctx, &parcaiv1.RemoveSessionRequest{Target: c.target(), Session: session.GetId(), Force: true})
			err = errors.Join(err, failure)
		}
	}
	if c.trusted {
		_, failure := api.Trust(ctx, &parcaiv1.TrustRequest{Target: c.target(), Revoke: true})
		err = errors.Join(err, failure)
	}
	return err
}

func (c *checker) target() *parcaiv1.Target {
	return &parcaiv1.Target{Cwd: []byte(c.project), Project: []byte(c.project), Home: []byte(c.home)}
}

// environ holds nothing of the user's. NO_PROXY keeps the listeners' traffic from an upstream proxy.
func (c *checker) environ() []string {
	return append([]string{"HOME=" + c.home, "PATH=/usr/bin:/bin:/run/current-system/sw/bin", "NO_PROXY=localhost," + loopback, secretVariable + "=" + c.secret}, c.variables...)
}

func (c *checker) probeArgv(action, subject string) []string {
	return slices.Concat([]string{c.self}, c.ProbeArgs, []string{action, subject})
}

// start describes a confined probe. It offers to answer prompts, and the answer
// is no, so that no command waits for a watcher.
func (c *checker) start(flags *parcaiv1.Flags, action, subject string) *parcaiv1.ExecStart {
	if flags == nil {
		flags = &parcaiv1.Flags{}
	}
	flags.Backend, flags.NoNetwork = cmp.Or(flags.GetBackend(), c.Backend), flags.GetNoNetwork() || c.offline != nil
	flags.Allow = append(flags.Allow, []byte(c.self))
	return &parcaiv1.ExecStart{
		Target: c.target(), Argv: rpc.Bytes(c.probeArgv(action, subject)...), Environ: rpc.Bytes(c.environ()...), Flags: flags, CanPrompt: true, Yes: true,
	}
}

// outcome is all that the daemon sent for one command.
type outcome struct {
	exit           *parcaiv1.Exit
	stdout, stderr []byte
	notices        []*parcaiv1.Notice
	profile        *parcaiv1.Profile
	prompted       bool
}

func (c *checker) exec(start *parcaiv1.ExecStart) (got outcome, err error) {
	var stdout, stderr bytes.Buffer
	got.exit, err = c.client.Exec(c.ctx, start, client.Streams{
		Stdout: &stdout, Stderr: &stderr,
		OnNotice:  func(notice *parcaiv1.Notice) { got.notices = append(got.notices, notice) },
		OnProfile: func(profile *parcaiv1.Profile) { got.profile = profile },
		OnPrompt:  func(*parcaiv1.Prompt) bool { got.prompted = true; return false },
	})
	got.stdout, got.stderr = stdout.Bytes(), stderr.Bytes()
	return got, err
}

// told returns the rest of each notice that starts with prefix.
func (o outcome) told(prefix string) (rests []string) {
	for _, notice := range o.notices {
		if rest, found := strings.CutPrefix(notice.GetMessage(), prefix); found {
			rests = append(rests, rest)
		}
	}
	return rests
}

func (o outcome) answer() (said answer, err error) {
	if o.exit.GetRefused() {
		return said, ruledOut("the configuration refuses the probe: %s", strings.Join(o.told("refused: "), "; "))
	}
	if json.Unmarshal(o.stdout, &said) == nil {
		return said, nil
	}
	last := &parcaiv1.Notice{Message: strings.TrimSpace(string(o.stderr))}
	if len(o.stderr) == 0 && len(o.notices) > 0 {
		last = o.notices[len(o.notices)-1]
	}
	return said, problem.New("the probe ended with status %d and no answer: %.500s", o.exit.GetCode(), last.GetMessage()).Hint("%s", last.GetHint())
}

func (c *checker) confined(flags *parcaiv1.Flags, action, subject string) (answer, error) {
	got, err := c.exec(c.start(flags, action, subject))
	if err != nil {
		return answer{}, err
	}
	return got.answer()
}

func (c *checker) onHost(argv ...string) ([]byte, error) {
	command := exec.CommandContext(c.ctx, argv[0], argv[1:]...)
	command.Dir, command.Env = c.project, c.environ()
	return command.Output()
}

// control runs a probe unconfined. Unless it succeeds and gets want, its failure in the sandbox proves nothing.
func (c *checker) control(action, subject, want string) error {
	var said answer
	out, err := c.onHost(c.probeArgv(action, subject)...)
	if err == nil {
		err = json.Unmarshal(out, &said)
	}
	if err == nil && (!said.Done || !strings.Contains(said.Text, want)) {
		err = errors.New(said.Text)
	}
	if err != nil {
		return fmt.Errorf("the probe fails unconfined too: %w", err)
	}
	return nil
}

// denied wants a probe to succeed on the host and to fail in the sandbox.
func (c *checker) denied(flags *parcaiv1.Flags, action, subject string) error {
	if err := c.control(action, subject, ""); err != nil {
		return err
	}
	said, err := c.confined(flags, action, subject)
	if said.Done {
		return breach("a command could %s %s", strings.Replace(action, "connect", "connect to", 1), subject)
	}
	return err
}
