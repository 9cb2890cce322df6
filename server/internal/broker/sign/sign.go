// Package sign signs git's commits and tags with the user's key, which stays on the host. The key and
// the program are those of the host's git settings. Of a request, only the object reaches the program.
package sign

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/signcall"
	"github.com/parcai/parcai/internal/text/termsafe"
	"github.com/parcai/parcai/server/internal/broker"
)

// Serve is the handler of signcall.Sign.
func Serve(ctx context.Context, call broker.Call) (int, error) {
	host := call.Host()
	if len(call.Args) != 2 || !isSetUp(host.Settings) || !isUsers(host, call.Args[0], call.Args[1]) {
		fmt.Fprint(call.Stderr, "parcai: that key is not in the sandbox, and the daemon signs only with the one that your git settings name on the host\n"+
			"hint: set user.signingkey and gpg.format there\n")
		return signcall.OtherKey, nil
	}
	payload, err := io.ReadAll(io.LimitReader(call.Stdin, maxObject+1))
	if err != nil {
		return 0, err
	}
	signed, err := object(ctx, host, payload, call.Record)
	if err != nil {
		return 0, err
	}
	_, _ = call.Stderr.Write(signed.stderr) // Git looks for gpg's status there.
	_, err = call.Stdout.Write(signed.stdout)
	return 0, err
}

// Commit returns a commit that parcai itself has made, with a signature.
func Commit(ctx context.Context, host *broker.Host, commit []byte, record func(broker.Use)) ([]byte, error) {
	signed, err := object(ctx, host, commit, record)
	if err != nil {
		return nil, err
	}
	return withSignature(commit, signed.stdout), nil
}

// object returns the signature as stdout, and records what became of the request.
func object(ctx context.Context, host *broker.Host, payload []byte, record func(broker.Use)) (signed output, err error) {
	kind, format := kindOf(payload), formatOf(host)
	if kind == "" {
		record(broker.Use{What: "asks to sign what is no commit or tag", Refused: true})
		return signed, problem.New("your key signs only commits and tags of up to %d MiB, and this is neither", maxObject>>20).
			Hint("for a signed push, or to sign anything else, use --escalate")
	}
	switch format {
	case ssh:
		signed, err = withSSH(ctx, host, payload)
	case openPGP, x509:
		signed, err = withGPG(ctx, host, payload)
	default:
		err = problem.New("gpg.format is %.40q", format).Hint("set it to openpgp, x509 or ssh")
	}
	signed.stdout = bytes.ReplaceAll(signed.stdout, []byte("\r"), nil)
	if err == nil && (signed.code != 0 || formatOfSignature(string(signed.stdout)) == "") {
		err = problem.New("%s says: %s", termsafe.Name(programOf(host, format)), signed.complaint()).
			Hint("if the key is locked, unlock it on the host (`ssh-add`, or one signature with gpg), and try again")
	}
	if err != nil {
		record(broker.Use{What: "cannot sign a " + kind, Refused: true})
		return signed, fmt.Errorf("cannot sign the %s on the host: %w", kind, err)
	}
	record(broker.Use{What: "signs a " + kind, Credential: format + " signing key"})
	return signed, nil
}

// withGPG lets no name or address in the repository's settings pick the key, since an apply does not hold those.
func withGPG(ctx context.Context, host *broker.Host, payload []byte) (output, error) {
	own := keyOf(host)
	if host.Settings.Get("user.signingkey") == "" && own.name != committer(host, host.UsersSettings()) {
		return output{}, problem.New("the name and address in the repository's settings would pick the key, and a command can change those").
			Hint("set user.signingkey on the host")
	}
	return run(ctx, host, payload, programOf(host, formatOf(host)), "--status-fd=2", "-bsau", own.name)
}

// withSSH calls the program just as git does, since it may be a password manager's.
func withSSH(ctx context.Context, host *broker.Host, payload []byte) (signed output, err error) {
	own := keyOf(host)
	if own.name == signcall.DefaultKey {
		if own, err = defaultKey(ctx, host); err != nil {
			return signed, err
		}
	}
	if !own.literal && host.Writable(own.name) {
		return signed, problem.New("user.signingkey names no key outside the project").Hint("set it to the full path of your key")
	}
	folder, err := scratch(host, map[string][]byte{"object": payload, "key": []byte(own.name + "\n")})
	if err != nil {
		return signed, err
	}
	defer os.RemoveAll(folder)
	args := []string{"-Y", "sign", "-n", "git", "-f", own.name}
	if own.literal {
		args = append(args[:len(args)-1], filepath.Join(folder, "key"), "-U")
	}
	signed, err = run(ctx, host, nil, programOf(host, ssh), append(args, filepath.Join(folder, "object"))...)
	if err == nil && signed.code == 0 {
		signed.stderr = nil
		signed.stdout, err = os.ReadFile(filepath.Join(folder, "object.sig"))
	}
	return signed, err
}

func defaultKey(ctx context.Context, host *broker.Host) (key, error) {
	const setting = "gpg.ssh.defaultKeyCommand"
	script := host.Settings.Get(defaultKeyCommand)
	if err := host.CheckScript(setting, script); err != nil {
		return key{}, err
	}
	listed, err := run(ctx, host, nil, "/bin/sh", "-c", script)
	first, _, _ := strings.Cut(string(listed.stdout), "\n")
	found, ok := literalKey(first)
	if err == nil && (!ok || listed.code != 0) {
		err = problem.New("%s gives no key, and says: %s", setting, listed.complaint()).Hint("load your key with `ssh-add`, and try again")
	}
	return found, err
}
