package plan

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/policy"
	"github.com/parcai/parcai/internal/problem"
	"github.com/parcai/parcai/internal/sys/environ"
	"github.com/parcai/parcai/internal/sys/hostpath"
)

// hostOnly is something that no grant gives a sandbox, and whose errors name no hidden path.
type hostOnly struct {
	// words are in lower case. With program, they count only in a line that begins with it.
	program string
	words   []string
	rule    string
	// hint is escalationHint if empty.
	hint string
	// bySocket says that a granted socket may be the very one, whose server is down.
	bySocket bool
	// signs are variables, absolute paths and paths in the home. If there are any,
	// the host must have one, or the command would fail there too.
	signs []string
}

// escalationHint is for what no grant allows.
const escalationHint = "only --escalate allows it: that runs the command on the host, once it is approved"

const noPrivileges = "no command can gain privileges or become another user in the sandbox (no_new_privs)"

var hostOnlyKinds = []hostOnly{
	{words: []string{`"no new privileges" flag is set`, "doas: not installed setuid", "pkexec must be setuid root", "su: cannot set groups"}, rule: noPrivileges},
	{
		program: "sudo: ", rule: noPrivileges,
		words: []string{"must be owned by uid 0", "is owned by uid 65534", "effective uid is not 0", "setresuid", "unable to change to root gid", "unable to open /etc/sudoers", "unable to set supplementary group"},
	},
	{
		program: "bwrap: ", rule: "no sandbox can be started inside this one, since a command may not mount or map other users",
		words: []string{"operation not permitted", "permission denied", "no permissions to creat", "setting up uid map"},
		hint:  "turn that program's own sandbox off, as parcai confines it already; else " + escalationHint,
	},
	{
		words: []string{"cannot connect to the docker daemon at unix:", "failed to connect to the docker api at unix:", "docker.sock: connect: "},
		rule:  "the host's Docker socket is out of the sandbox's reach",
		hint:  "pass --socket with its path, but " + policy.EngineWarning, bySocket: true,
		signs: []string{"$DOCKER_HOST", "$DOCKER_CONTEXT", "/run/docker.sock", "/var/run/docker.sock", ".docker/contexts"},
	},
	{
		words: []string{"could not open a connection to your authentication agent", "error connecting to agent", "permission denied (publickey"},
		rule:  "the host's ssh-agent is out of the sandbox's reach", signs: []string{"$SSH_AUTH_SOCK"},
	},
	{words: []string{"permission denied (publickey", "host key verification failed"}, rule: "~/.ssh is protected, and hidden in the sandbox", signs: []string{".ssh"}},
	{
		words: []string{"signing failed: no secret key"}, rule: "~/.gnupg is protected, and hidden in the sandbox", signs: []string{".gnupg"},
		hint: "git's commits and tags are signed once user.signingkey is set on the host; for anything else, " + escalationHint,
	},
	{words: []string{"unable to locate credentials"}, rule: "~/.aws is protected, and hidden in the sandbox", signs: []string{".aws"}},
	{words: []string{"the connection to the server localhost:8080 was refused"}, rule: "~/.kube is protected, and hidden in the sandbox", signs: []string{".kube"}},
	{
		words: []string{"failed to connect to bus", "scope bus via local transport", "has not been booted with systemd"},
		rule:  "the host's systemd and D-Bus are out of the sandbox's reach", signs: []string{"/run/systemd/system"},
	},
}

// needsHost explains a line that shows a want of something only the host has.
func (e explainer) needsHost(line errorLine) problem.Notice {
	for _, kind := range hostOnlyKinds {
		said := strings.HasPrefix(string(line), kind.program) && line.says(kind.words...)
		if said && (!kind.bySocket || len(e.plan.Sockets()) == 0) && (kind.signs == nil || slices.ContainsFunc(kind.signs, e.hostHas)) {
			return problem.Notice{Message: kind.rule, Hint: cmp.Or(kind.hint, escalationHint)}
		}
	}
	return problem.Notice{}
}

func (e explainer) hostHas(sign string) bool {
	if variable, ok := strings.CutPrefix(sign, "$"); ok {
		return environ.Get(e.in.Environ, variable) != ""
	}
	if !filepath.IsAbs(sign) {
		sign = filepath.Join(hostpath.Separator, e.in.Home, sign)
	}
	_, f := e.host.resolve(sign)
	return f.exists
}
