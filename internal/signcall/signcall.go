// Package signcall stands in for gpg and ssh-keygen when git calls them inside a sandbox. It reads
// git's arguments and files, and has the daemon do the work with the user's keys.
package signcall

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/brokercall"
)

// The verbs. Each has the payload as its input.
const (
	// Sign takes a family and the key that git asked for, and writes the signature.
	Sign = "sign"
	// Verify takes the signature and then, for ssh, ssh-keygen's operation, a principal and a time.
	Verify = "verify"
)

// The families of signature.
const (
	GPG = "gpg"
	SSH = "ssh"
)

const (
	// OtherKey is the exit code for a key that is not the one of the user's settings.
	OtherKey = 254
	// DefaultKey is what git takes for the result of the user's gpg.ssh.defaultKeyCommand.
	DefaultKey = "on-the-host"

	maxSignature = 64 << 10
)

// Asked reports whether a program's arguments are those that git gives to one that signs.
func Asked(args []string) bool {
	return len(args) > 0 && (args[0] == "-Y" || strings.HasPrefix(args[0], "--status-fd=") || strings.HasPrefix(args[0], "--keyid-format="))
}

// Run does what git asked, and returns the exit code. Keys that the sandbox has itself, as a test suite's, stay its own affair.
func Run(args []string) int {
	run := asGPG
	if args[0] == "-Y" {
		run = asKeygen
	}
	code, err := run(args)
	if err != nil {
		fmt.Fprintln(os.Stderr, "parcai:", err)
		return 1
	}
	return code
}

func asGPG(args []string) (int, error) {
	signature := after(args, "--verify")
	if _, err := os.Stat(os.Getenv("GNUPGHOME")); err == nil {
		return runOwn("gpg", args, os.Stdin)
	}
	if signature != "" {
		return verify(signature)
	}
	payload, err := io.ReadAll(os.Stdin)
	if err != nil {
		return 0, err
	}
	code, refusal := sign(GPG, after(args, "-bsau"), payload, os.Stdout)
	if code == OtherKey {
		return orElse(refusal)(runOwn("gpg", args, bytes.NewReader(payload)))
	}
	return code, nil
}

func asKeygen(args []string) (int, error) {
	operation, file := after(args, "-Y"), after(args, "-f")
	if operation != "sign" {
		if _, err := os.Stat(file); err == nil || operation == "check-novalidate" {
			return runOwn("ssh-keygen", args, os.Stdin)
		}
		var time string
		if at := slices.IndexFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "-Overify-time=") }); at >= 0 {
			_, time, _ = strings.Cut(args[at], "=")
		}
		return verify(after(args, "-s"), operation, after(args, "-I"), time)
	}
	buffer := args[len(args)-1]
	payload, err := os.ReadFile(buffer)
	if err != nil {
		return 0, err
	}
	// Git writes a key that its settings spell out to such a file.
	if literal, err := os.ReadFile(file); err == nil && strings.HasPrefix(filepath.Base(file), ".git_signing_key_tmp") {
		file = string(literal)
	}
	var signature bytes.Buffer
	switch code, refusal := sign(SSH, file, payload, &signature); code {
	case 0:
		return 0, os.WriteFile(buffer+".sig", signature.Bytes(), 0o600)
	case OtherKey:
		return orElse(refusal)(runOwn("ssh-keygen", args, nil))
	default:
		return code, nil
	}
}

// sign holds back what the daemon says of another key, which may yet be found in the sandbox.
func sign(family, key string, payload []byte, signature io.Writer) (code int, refusal []byte) {
	var said bytes.Buffer
	code = brokercall.Call(Sign, []string{family, key}, bytes.NewReader(payload), signature, &said)
	if code != OtherKey {
		_, _ = os.Stderr.Write(said.Bytes())
	}
	return code, said.Bytes()
}

// orElse shows a refusal after the sandbox's own program has failed too.
func orElse(refusal []byte) func(int, error) (int, error) {
	return func(code int, err error) (int, error) {
		if code != 0 || err != nil {
			_, _ = os.Stderr.Write(refusal)
		}
		return code, err
	}
}

func verify(signatureFile string, args ...string) (int, error) {
	signature, err := os.ReadFile(signatureFile)
	if err == nil && (len(signature) > maxSignature || bytes.ContainsRune(signature, 0)) {
		err = errors.New("this signature is too large to check, or is not text")
	}
	if err != nil {
		return 0, err
	}
	return brokercall.Call(Verify, append([]string{string(signature)}, args...), os.Stdin, os.Stdout, os.Stderr), nil
}

func runOwn(program string, args []string, stdin io.Reader) (int, error) {
	command := exec.Command(program, args...)
	command.Stdin, command.Stdout, command.Stderr = stdin, os.Stdout, os.Stderr
	if err := command.Run(); command.ProcessState == nil {
		return 0, err
	}
	return command.ProcessState.ExitCode(), nil
}

// after returns the value of an option, or "".
func after(args []string, option string) string {
	if at := slices.Index(args, option); at >= 0 && at+1 < len(args) {
		return args[at+1]
	}
	return ""
}
