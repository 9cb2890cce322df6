package client_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/parcai/parcai/client"
	"github.com/parcai/parcai/internal/testkit"
	parcaiv1 "github.com/parcai/parcai/proto/parcai/v1"
)

// greet runs a command in the project's sandbox, and applies what it wrote.
func greet(ctx context.Context, project string) error {
	c, err := client.Connect(ctx, client.Options{})
	if err != nil {
		return err
	}
	defer c.Close()

	target := &parcaiv1.Target{Cwd: []byte(project)}
	exit, err := c.Exec(ctx, &parcaiv1.ExecStart{
		Target:       target,
		Script:       []byte("echo hello | tee greeting.txt"),
		Environ:      [][]byte{[]byte("PATH=/usr/bin:/bin")},
		ReportStaged: true,
	}, client.Streams{Stdout: os.Stdout, Stderr: os.Stderr})
	if err != nil {
		return err
	}
	fmt.Println("status:", exit.GetCode(), "staged:", exit.GetStaged())

	apply, err := c.API().Apply(ctx, &parcaiv1.ApplyRequest{Target: target})
	if err != nil {
		return err
	}
	for {
		message, err := apply.Recv()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if outcome := message.GetOutcome(); outcome != nil {
			fmt.Println("applied:", outcome.GetStep().GetCount(), "left:", outcome.GetLeftCount())
		}
	}
}

func Example() {
	err := inScratchProject(func(project string) error {
		if err := greet(context.Background(), project); err != nil {
			return err
		}
		greeting, err := os.ReadFile(filepath.Join(project, "greeting.txt"))
		fmt.Printf("in the project: %s", greeting)
		return err
	})
	if err != nil {
		fmt.Println(err, client.Hint(err))
	}
	// Output:
	// hello
	// status: 0 staged: true
	// applied: 1 left: 0
	// in the project: hello
}

// inScratchProject gives use an empty project, a throw-away home and a real parcaid on PATH.
func inScratchProject(use func(project string) error) error {
	home, err := os.MkdirTemp("", "parcai-")
	if err != nil {
		return err
	}
	defer testkit.RemoveAll(home)
	bin, project := filepath.Join(home, "bin"), filepath.Join(home, "project")
	if err := os.Mkdir(project, 0o755); err != nil {
		return err
	}
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", bin+"/", "../cmd/...").CombinedOutput(); err != nil {
		return fmt.Errorf("cannot build parcaid: %w\n%s", err, out)
	}
	for name, value := range map[string]string{"HOME": home, "PARCAI_HOME": home + "/.parcai", "PATH": bin + ":/usr/bin:/bin"} {
		defer os.Setenv(name, os.Getenv(name))
		os.Setenv(name, value)
	}
	return errors.Join(use(project), exec.Command("parcaictl", "daemon", "stop").Run())
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func TestTheAPIPageShowsTheExample(t *testing.T) {
	source := regexp.MustCompile(`(?ms)^// greet .*?^}\n`).FindString(read(t, "example_test.go"))
	if !strings.Contains(read(t, "../docs/api.md"), "```go\n"+source+"```\n") {
		t.Errorf("docs/api.md must show this in a Go block:\n%s", source)
	}
}

func TestTheAPIPageListsEveryCall(t *testing.T) {
	page := read(t, "../docs/api.md")
	calls := parcaiv1.File_parcai_v1_parcai_proto.Services().ByName("Parcai").Methods()
	for i := range calls.Len() {
		if name := calls.Get(i).Name(); !strings.Contains(page, "\n| `"+string(name)+"` |") {
			t.Errorf("docs/api.md has no row for %s", name)
		}
	}
}
