package sign

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/hostpath"
	"github.com/parcai/parcai/server/internal/broker"
)

func formatOfSignature(signature string) string {
	first, _, _ := strings.Cut(signature, "\n")
	return map[string]string{
		"-----BEGIN PGP SIGNATURE-----": openPGP, "-----BEGIN SIGNED MESSAGE-----": x509, "-----BEGIN SSH SIGNATURE-----": ssh,
	}[first]
}

// Verify is the handler of signcall.Verify. The keys that the user trusts lie in protected folders.
func Verify(ctx context.Context, call broker.Call) (code int, err error) {
	host := call.Host()
	if len(call.Args) == 0 || formatOfSignature(call.Args[0]) == "" {
		return 0, errors.New("this is no signature that git makes")
	}
	folder, err := scratch(host, map[string][]byte{"signature": []byte(call.Args[0])})
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(folder)
	format, signature := formatOfSignature(call.Args[0]), filepath.Join(folder, "signature")
	args := []string{"--status-fd=1", "--verify", signature, "-"}
	switch format {
	case openPGP:
		// A signature can name a server to fetch its key from.
		args = append([]string{"--keyid-format=long", "--no-auto-key-retrieve", "--no-auto-key-import"}, args...)
	case ssh:
		if args, err = keygenArguments(host, signature, call.Args[1:]); err != nil {
			return 0, err
		}
	}
	var payload []byte
	// Git gives this one operation no input, and would leave it the terminal's.
	if args[1] != "find-principals" {
		if payload, err = io.ReadAll(io.LimitReader(call.Stdin, maxObject)); err != nil {
			return 0, err
		}
	}
	checked, err := run(ctx, host, payload, programOf(host, format), args...)
	_, _ = call.Stderr.Write(checked.stderr)
	_, _ = call.Stdout.Write(checked.stdout)
	return checked.code, err
}

// keygenArguments takes an operation, a principal and a time.
func keygenArguments(host *broker.Host, signature string, asked []string) ([]string, error) {
	if len(asked) != 3 || asked[0] != "find-principals" && asked[0] != "verify" || strings.Trim(asked[2], "0123456789Z") != "" {
		return nil, errors.New("that is not how git checks a signature")
	}
	signers := host.Expand(host.Settings.Get("gpg.ssh.allowedsignersfile"))
	if host.Writable(signers) {
		return nil, problem.New("cannot check the signature: on the host, gpg.ssh.allowedSignersFile names no file outside the project").
			Hint("set it there to the full path of your list of signers")
	}
	args := []string{"-Y", asked[0], "-f", signers, "-s", signature}
	if asked[0] == "verify" {
		args = append(args, "-n", "git", "-I", asked[1])
		if revoked := host.Expand(host.Settings.Get("gpg.ssh.revocationfile")); !host.Writable(revoked) && hostpath.Exists(revoked) {
			args = append(args, "-r", revoked)
		}
	}
	if asked[2] != "" {
		args = append(args, "-Overify-time="+asked[2])
	}
	return args, nil
}
