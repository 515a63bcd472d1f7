package ssh

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"
	"golang.org/x/crypto/ssh"

	"stockman.dev/stockman/internal/agent/identity"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/protocol"

	_ "crypto/sha256" // go-digest looks it up
)

const (
	inspectLimit = time.Minute
	// runLimit allows for an upload over a slow link, or a wipe.
	runLimit = 15 * time.Minute
	// maxOutput is how much of the end of a command's output is kept.
	maxOutput = 8 << 10
)

// uploadPrefix is beside the agent's own folder, since /tmp may be noexec.
const uploadPrefix = protocol.AgentDir + "-upload"

// The scripts pass through the account's login shell, which may be csh or fish,
// in single quotes. So each is one line with no single quote, backslash or "!".
// Whatever a user wrote arrives on standard input.
const (
	inspectScript = `test -e ` + protocol.AgentDir + `/` + identity.KeyFile + ` && installed=yes; ` +
		`echo "stockman:$(uname -m):$installed:$(sha256sum 2>/dev/null ` + protocol.AgentProgram + `)"`

	// A line for the agent comes first, and then the agent unless the host has it.
	readScript   = `read -r line; agent=` + protocol.AgentProgram + `; `
	uploadScript = `dir=$(LC_ALL=C mktemp -d ` + uploadPrefix + `.XXXXXX) || exit 91; trap "rm -rf $dir" EXIT; trap exit HUP INT PIPE TERM; ` +
		`agent=$dir/stockman-agent; LC_ALL=C cat >$agent && chmod 700 $agent || exit 91; test "$(sha256sum <$agent)" = "%s  -" || exit 92; `
	installScript   = `printf %s "$line" | $agent install`
	uninstallScript = `printf %s "$line" | $agent uninstall -`
)

// Exit statuses of uploadScript, and the shell's for a program that it cannot run.
const (
	exitNotStored = 91
	exitDamaged   = 92
	exitCannotRun = 126
)

// inspected finds inspectScript's answer among whatever a login prints.
var inspected = regexp.MustCompile(`stockman:([^:\n]*):(yes)?:([0-9a-f]{64})?`)

// Host is a host on which commands can be run as root.
type Host struct {
	// Installed is true if the host has an agent's key, whichever Machine's. With
	// that alone, an install that was cut short can go on.
	Installed bool

	peer
	user    string
	client  *ssh.Client
	release func()
	// program is the server's agent for this host, and held the digest of the host's.
	program, held string
}

// Close hangs up.
func (h *Host) Close() {
	_ = h.client.Close() // it may be closed already
	h.release()
}

func (h *Host) inspect(ctx context.Context, programFor func(string) (string, error)) error {
	result, err := h.run(ctx, inspectLimit, inspectScript, nil)
	if err != nil {
		return err
	}
	answer := inspected.FindStringSubmatch(result.stdout)
	switch said := result.cause(); {
	case answer != nil:
	case h.user != "root" && strings.Contains(said, "password is required"):
		return h.errorf(Failed, `lets user %[1]s in, but sudo wants a password: put "%[1]s ALL=(ALL) NOPASSWD: ALL" in /etc/sudoers.d, or sign in as root`, h.user)
	case h.user != "root":
		return h.errorf(Failed, "lets user %s in, but cannot run sudo (%s): give that user a shell and sudo with no password or terminal, or sign in as root", h.user, said)
	default:
		return h.errorf(Failed, "lets root in, but runs no commands (%s): set user to an account that has sudo", said)
	}
	arch, err := home.Arch(answer[1])
	if err != nil {
		return h.errorf(Failed, "cannot be used: %s", tame(err.Error()))
	}
	if h.program, err = programFor(arch); err != nil {
		return h.errorf(Failed, "needs the agent for %s, but %v", arch, err)
	}
	h.Installed, h.held = answer[2] != "", answer[3]
	return nil
}

// Install puts the agent on the host, has it enrol, and starts it. Where it has
// enrolled before it needs no token, and is restarted.
func (h *Host) Install(ctx context.Context, bootstrap protocol.Bootstrap) error {
	if bootstrap.Token != "" {
		h.held = "" // an earlier Machine's agent may be removing itself
	}
	result, err := h.runAgent(ctx, installScript, bytes.TrimSpace(protocol.JSON(bootstrap)))
	if err != nil || result.status == 0 {
		return err
	}
	if bootstrap.Token != "" {
		hide := strings.NewReplacer(bootstrap.Token, "TOKEN").Replace
		result.stdout, result.stderr = hide(result.stdout), hide(result.stderr)
	}
	switch result.status {
	case protocol.ExitNoServer:
		return h.errorf(NoServer, "is up, but cannot reach the server at %s (%s): open the way from the host to that address, or start the server with another --url",
			bootstrap.Server, result.cause())
	case protocol.ExitForeign:
		return h.errorf(Foreign, "belongs to another machine, and has not been touched: %s", result.cause())
	}
	return h.errorf(Failed, "cannot install the agent: %s", result.cause())
}

// Uninstall removes a Machine's agent and all that it has put on the host. A host
// that is another Machine's holds nothing of this one's, and is left alone.
func (h *Host) Uninstall(ctx context.Context, owner protocol.Owner) error {
	result, err := h.runAgent(ctx, uninstallScript, bytes.TrimSpace(protocol.JSON(owner)))
	if err != nil || result.status == 0 || result.status == protocol.ExitForeign {
		return err
	}
	return h.errorf(Failed, "cannot uninstall the agent: %s", result.cause())
}

// runAgent runs a script that calls the agent, after uploading that if need be.
func (h *Host) runAgent(ctx context.Context, script string, line []byte) (outcome, error) {
	program, err := os.Open(h.program)
	if err != nil {
		return outcome{}, h.errorf(NotUploaded, "cannot be sent the agent: %v", err)
	}
	defer program.Close()
	sum, err := digest.FromReader(program)
	if err == nil {
		_, err = program.Seek(0, io.SeekStart)
	}
	if err != nil {
		return outcome{}, h.errorf(NotUploaded, "cannot be sent the agent: %v", err)
	}
	var input io.Reader = bytes.NewReader(append(line, '\n'))
	if sum.Encoded() != h.held {
		script, input = fmt.Sprintf(uploadScript, sum.Encoded())+script, io.MultiReader(input, program)
	}

	result, err := h.run(ctx, runLimit, readScript+script, input)
	dir := path.Dir(uploadPrefix)
	switch said := result.cause(); {
	case result.status == exitNotStored && (strings.Contains(said, "No space left") || strings.Contains(said, "uota exceeded")):
		err = h.errorf(NotUploaded, "has a full disk, with no room for the agent: free some space in %s", dir)
	case result.status == exitNotStored:
		err = h.errorf(NotUploaded, "cannot store the agent (%s): make %s writable", said, dir)
	case result.status == exitDamaged:
		err = h.errorf(NotUploaded, "holds an upload of the agent with the wrong checksum: check its disk, that it has sha256sum, and that no login script reads standard input")
	case result.status == exitCannotRun:
		err = h.errorf(NotUploaded, "cannot run the agent (%s): mount %s without noexec", said, dir)
	}
	return result, err
}

// outcome is how a command ended.
type outcome struct {
	status         int
	stdout, stderr string
}

// cause is the command's own account of its failure.
func (o outcome) cause() string {
	if _, cause, ok := strings.Cut("\n"+o.stderr, "\nError: "); ok {
		return tame(cause)
	}
	return cmp.Or(tame(o.stderr), tame(o.stdout), fmt.Sprint("exit status ", o.status))
}

// run runs a script as root. Its error means that the script's end is not known.
func (h *Host) run(ctx context.Context, limit time.Duration, script string, input io.Reader) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	defer context.AfterFunc(ctx, func() { _ = h.client.Close() })()
	command := "sh -c '" + script + "'"
	if h.user != "root" {
		command = "env LC_ALL=C sudo -n " + command
	}
	var stdout, stderr tail
	session, err := h.client.NewSession()
	if err == nil {
		defer session.Close()
		session.Stdin, session.Stdout, session.Stderr = input, &stdout, &stderr
		err = session.Run(command)
	}
	result := outcome{stdout: string(stdout), stderr: string(stderr)}
	switch exit, exited := errors.AsType[*ssh.ExitError](err); {
	case exited:
		result.status = exit.ExitStatus()
	case err == nil:
	case ctx.Err() != nil:
		return result, h.errorf(Failed, "did not finish a command in time: check its load, its disks and its login scripts")
	case !answers(h.client, connectLimit):
		return result, h.down("the connection was lost")
	case session == nil:
		return result, h.errorf(Failed, "lets user %s in, but opens no session: check MaxSessions in its sshd_config", h.user)
	case !errors.Is(err, io.EOF): // which only means that the script left input unread
		return result, h.errorf(Failed, "did not say how a command ended: check its sshd's log")
	}
	return result, nil
}

// tail keeps the end of what is written to it.
type tail []byte

func (t *tail) Write(p []byte) (int, error) {
	*t = append(*t, p...)
	*t = (*t)[max(0, len(*t)-maxOutput):]
	return len(p), nil
}
