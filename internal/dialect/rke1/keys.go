package rke1

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"stockman.dev/stockman/internal/dialect/fate"
)

// sshKey is a private key, given in the file or by its path.
type sshKey struct{ inline, path string }

// keyring names one Secret for each key that the nodes use.
type keyring struct {
	translation *Translation
	file        fate.Value
	opts        Options
	secrets     map[sshKey]string
}

// secretFor returns the name of the Secret for node's key. The first time that
// it sees a key, it warns that the user has to make that Secret.
func (k keyring) secretFor(node fate.Value) string {
	t := k.translation
	source := node
	key := sshKey{path: defaultKeyPath}
	for _, v := range []fate.Value{k.file.Get("ssh_key_path"), node.Get("ssh_key_path")} {
		if path := t.Text(v); path != "" {
			source, key = v, sshKey{path: path}
		}
	}
	if inline := t.Text(node.Get("ssh_key")); inline != "" {
		source, key = node.Get("ssh_key"), sshKey{inline: inline}
	}
	if name, ok := k.secrets[key]; ok {
		return name
	}

	// A bad cluster name gets its own error, and need not spoil this name too.
	prefix := t.Cluster.Name
	if len(validation.IsDNS1123Label(prefix)) > 0 {
		prefix = defaultName
	}
	name := numbered(prefix+"-ssh", len(k.secrets)+1)
	k.secrets[key] = name
	if k.opts.Rehearsal {
		return name
	}
	advice, path := "create it with", shellWord(key.path)
	// A key that was pasted in place of its path must not be shown either.
	if key.inline != "" || strings.Contains(key.path, "\n") || strings.Contains(key.path, "PRIVATE KEY") {
		advice, path = "save the key in a file and run", "FILE"
	}
	command := fmt.Sprintf("stockman kubectl -- create secret generic %s -n %s --type=%s --from-file=%s=%s",
		shellWord(name), shellWord(cmp.Or(k.opts.Namespace, corev1.NamespaceDefault)), corev1.SecretTypeSSHAuth, corev1.SSHAuthPrivateKey, path)
	t.Warnf(source, "Stockman takes the SSH key from the Secret %s; %s `%s`", name, advice, command)
	return name
}

var plainWord = regexp.MustCompile(`^[-\w./@]+$`)

// shellWord quotes s for a command that the user will paste. A shell does not
// expand ~ in the middle of an argument, so that becomes $HOME.
func shellWord(s string) string {
	if rest, ok := strings.CutPrefix(s, "~/"); ok {
		return `"$HOME"/` + shellWord(rest)
	}
	if plainWord.MatchString(s) {
		return s
	}
	return "'" + strings.ReplaceAll(s, "'", `'\''`) + "'"
}
