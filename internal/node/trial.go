//go:build linux

package node

import (
	"context"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"stockman.dev/stockman/internal/protocol"
)

const trialLimit = 10 * time.Second

// objection is what the flag, pflag and urfave/cli libraries say of an argument.
var objection = regexp.MustCompile(`(unknown flag|flag provided but not defined|invalid (argument|(boolean )?value) ).{0,300}`)

// objectionIn returns a program's, if it has one. The kubelet logs its own as a quoted value.
func objectionIn(said string) string {
	_, value, _ := strings.Cut(said, " err=")
	if quoted, err := strconv.QuotedPrefix(value); err == nil && objection.MatchString(quoted) {
		said, _ = strconv.Unquote(quoted) // it has just been parsed
	}
	return objection.FindString(said)
}

// try has each program whose start would change parse its arguments and stop at --help.
// Only a plain objection counts: a program that is not here yet, or that fails in
// another way, shows its fault once it is started.
func (n *Node) try(held, config protocol.NodeConfig) *protocol.Refusal {
	for _, p := range config.Processes {
		if !p.Trial {
			continue
		}
		path, hash := n.blobPath(config.Programs[p.Program]), config.ProcessHash(p)
		if path == "" || slices.ContainsFunc(held.Processes, func(old protocol.Process) bool { return old.Name == p.Name && held.ProcessHash(old) == hash }) {
			continue
		}
		ctx, cancel := context.WithTimeout(n.life, trialLimit)
		cmd := exec.CommandContext(ctx, path)
		cmd.Args, cmd.Env, cmd.WaitDelay = slices.Concat([]string{p.Program}, p.Args, []string{"--help"}), []string{"PATH=" + hostPath}, time.Second
		said, err := cmd.CombinedOutput()
		cancel()
		if problem := objectionIn(string(said)); err != nil && problem != "" {
			return &protocol.Refusal{Process: p.Name, Hash: hash, Problem: problem}
		}
	}
	return nil
}
