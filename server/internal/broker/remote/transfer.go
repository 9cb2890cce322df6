package remote

import (
	"bytes"
	"context"
	"io"
	"os/exec"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/parallel"
	"github.com/parcai/parcai/server/internal/broker"
	"github.com/parcai/parcai/server/internal/broker/push"
)

// The programs that serve git at the other end.
const (
	uploadPack      = "git-upload-pack"
	receivePack     = "git-receive-pack"
	uploadArchive   = "git-upload-archive"
	lfsAuthenticate = "git-lfs-authenticate"
	lfsTransfer     = "git-lfs-transfer"
)

// transfer is one run of a service, over ssh or in a folder.
type transfer struct {
	broker.Call
	remote  remote
	service string
	// dir is where git runs, and protocol its GIT_PROTOCOL.
	dir, protocol string
	credential    string
	// reply hears what the remote says to a push.
	reply *push.Reply
}

// newTransfer takes the arguments that brokercall puts before git's own.
func newTransfer(call broker.Call) (t transfer, args []string) {
	t.Call = call
	if len(call.Args) < 2 {
		return t, nil
	}
	t.dir = call.Args[0]
	if slices.Contains(strings.Split(call.Args[1], ":"), "version=2") {
		t.protocol = "version=2"
	}
	return t, call.Args[2:]
}

// run joins git to the program that leads to its remote, and holds back whatever would change that.
func (b *Broker) run(ctx context.Context, t transfer, command *exec.Cmd) (int, error) {
	// A push has one version that can be read here.
	if t.protocol != "" && t.service == uploadPack {
		command.Env = append(command.Env, "GIT_PROTOCOL="+t.protocol)
	}
	doing, hold := "fetches from ", (func(context.Context, transfer, io.Writer) error)(nil)
	switch t.service {
	case receivePack:
		doing, hold = "lists the refs of ", b.holdPush
		t.reply = &push.Reply{}
		t.Stdout = io.MultiWriter(t.reply, t.Stdout)
	case lfsTransfer:
		doing, hold = "asks for the LFS files of ", b.holdUploads
	case lfsAuthenticate:
		doing = "logs in for the LFS files of "
	}
	b.record(t.remote, doing+t.remote.String(), t.credential, false)
	refusal, input := make(chan error, 1), t.Stdin
	if hold != nil {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		go func() {
			select {
			case <-t.Unheard:
				cancel() // This ends a prompt, and nothing that is on its way.
			case <-ctx.Done():
			}
		}()
		reader, writer := io.Pipe()
		defer reader.Close()
		input = reader
		go func() {
			defer parallel.Contain(nil)
			defer writer.Close()
			if err := hold(ctx, t, writer); err != nil {
				refusal <- err
				_, _ = io.WriteString(writer, push.Flush) // The remote then ends without a complaint of its own.
			}
		}()
	}
	command.Stdout, command.Stderr = t.Stdout, t.Stderr
	code, err := broker.Run(command, input)
	select {
	case refused := <-refusal:
		return 0, refused
	default:
		return code, err
	}
}

// holdPush passes a push on once it is agreed to. Its error is a refusal; a broken stream speaks for itself.
func (b *Broker) holdPush(ctx context.Context, t transfer, to io.Writer) error {
	request, head, broken := push.Read(t.Stdin)
	if broken != nil || request.Empty() {
		_, _ = io.WriteString(to, push.Flush)
		return nil
	}
	pack := b.spools.New(t.Stdin, b.box.Host().StateDir)
	defer pack.Close()
	b.weigh(request, t.remote, t.dir, t.reply.Branches())
	if err := b.approvePush(ctx, t.remote, request); err != nil {
		return err
	}
	t.reply.Await(request, func(rejected push.Request) { b.recordRejection(t.remote, rejected) })
	_, _ = io.Copy(to, io.MultiReader(bytes.NewReader(head), pack))
	return nil
}

// holdUploads passes on the messages of git-lfs-transfer that only read, and the others once they are agreed to.
func (b *Broker) holdUploads(ctx context.Context, t transfer, to io.Writer) error {
	for atStart := true; ; {
		packet, broken := push.ReadPacket(t.Stdin)
		if broken != nil {
			return nil //nolint:nilerr // as in holdPush
		}
		verb, _, _ := strings.Cut(packet.Text(), " ")
		if atStart && !slices.Contains([]string{"version", "batch", "get-object", "list-lock", "list-locks", "quit"}, verb) {
			if err := b.approveUpload(ctx, t.remote, verb == "lock" || verb == "unlock"); err != nil {
				return err
			}
		}
		atStart = packet.IsFlush()
		if _, broken := to.Write(packet); broken != nil {
			return nil //nolint:nilerr // as in holdPush
		}
	}
}
