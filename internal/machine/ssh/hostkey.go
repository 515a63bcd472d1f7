package ssh

import (
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"slices"
	"strings"

	"golang.org/x/crypto/ssh"
)

// Memory keeps the key that one server has shown, as in "ssh-ed25519 AAAA...".
type Memory interface {
	// Recall returns nothing before the first contact.
	Recall(ctx context.Context) (string, error)
	// Record returns once key is stored. It fails if what is stored is neither
	// old nor key.
	Record(ctx context.Context, old, key string) error
}

// algorithms are the host key algorithms, in order of preference.
var algorithms = []string{
	ssh.KeyAlgoED25519, ssh.KeyAlgoECDSA256, ssh.KeyAlgoECDSA384, ssh.KeyAlgoECDSA521, ssh.KeyAlgoRSASHA512, ssh.KeyAlgoRSASHA256,
}

// typeOf gives the type of key that an algorithm uses.
func typeOf(algorithm string) string {
	if strings.HasPrefix(algorithm, "rsa-") {
		return ssh.KeyAlgoRSA
	}
	return algorithm
}

// ParseHostKey reads a fingerprint, or a line of a .pub file or of ssh-keyscan's
// output. A fingerprint has no keyType. The error does not quote text.
func ParseHostKey(text string) (fingerprint, keyType string, err error) {
	text = strings.TrimSpace(text)
	if encoded, ok := strings.CutPrefix(text, "SHA256:"); ok {
		sum, err := base64.RawStdEncoding.DecodeString(strings.TrimSuffix(encoded, "="))
		if err != nil || len(sum) != 32 {
			return "", "", errors.New("is not a whole SHA256 fingerprint")
		}
		return "SHA256:" + base64.RawStdEncoding.EncodeToString(sum), "", nil
	}
	key, _, _, rest, err := ssh.ParseAuthorizedKey([]byte(text))
	switch {
	case err != nil:
		return "", "", errors.New("is neither a public key nor a SHA256 fingerprint")
	case len(rest) > 0:
		return "", "", errors.New("holds more than one line")
	case !slices.ContainsFunc(algorithms, func(a string) bool { return typeOf(a) == key.Type() }):
		return "", "", errors.New("is not a plain Ed25519, ECDSA or RSA key")
	}
	return ssh.FingerprintSHA256(key), key.Type(), nil
}

func sameKey(a, b ssh.PublicKey) bool { return bytes.Equal(a.Marshal(), b.Marshal()) }

// errOtherType asks for another connection, to see a key of another type.
var errOtherType = errors.New("the fingerprint may be of another of the server's keys")

// pin decides whether a server's key is the right one.
type pin struct {
	peer
	Server
	recorded string
	// want is empty at first contact. wantType is empty too for a bare fingerprint.
	want, wantType string
	// algorithms are those to offer next, and shown the wrong keys so far.
	algorithms, shown []string
}

func newPin(ctx context.Context, who peer, server Server) (*pin, error) {
	p := &pin{peer: who, Server: server}
	var err error
	if p.recorded, err = server.Memory.Recall(ctx); err != nil {
		return nil, p.errorf(Failed, "cannot be checked, since its recorded key cannot be read: %v", err)
	}
	if p.recorded != "" {
		if p.want, p.wantType, err = ParseHostKey(p.recorded); err != nil && p.HostKey == "" {
			return nil, p.errorf(Failed, "has a recorded key that %v: set its hostKey", err)
		}
	}
	if p.HostKey != "" {
		want, wantType, err := ParseHostKey(p.HostKey)
		if err != nil {
			return nil, p.errorf(Failed, "has a hostKey that %v: correct it", err)
		}
		if want != p.want {
			p.want, p.wantType = want, wantType
		}
	}
	// The server takes the first that it has a key for.
	isOther := func(algorithm string) bool { return typeOf(algorithm) != p.wantType }
	p.algorithms = slices.DeleteFunc(slices.Clone(algorithms), isOther)
	for _, algorithm := range algorithms {
		if isOther(algorithm) {
			p.algorithms = append(p.algorithms, algorithm)
		}
	}
	return p, nil
}

// check runs before the server is told anything, the user's name included, and
// again whenever the session's keys are renewed.
func (p *pin) check(ctx context.Context, key ssh.PublicKey) error {
	fingerprint := ssh.FingerprintSHA256(key)
	if p.want != "" && fingerprint != p.want {
		p.shown = append(p.shown, fingerprint)
		p.algorithms = slices.DeleteFunc(p.algorithms, func(a string) bool { return typeOf(a) == key.Type() })
		if p.wantType == "" && len(p.algorithms) > 0 && len(p.shown) < len(algorithms) {
			return errOtherType
		}
		return p.changed()
	}
	if line := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(key))); line != p.recorded {
		if err := p.Memory.Record(ctx, p.recorded, line); err != nil {
			return p.errorf(Failed, "has been told nothing, since its key cannot be recorded: %v", err)
		}
		p.recorded = line
	}
	p.want, p.wantType = fingerprint, key.Type()
	return nil
}

func (p *pin) changed() error {
	source := "the one recorded at first contact"
	if p.HostKey != "" {
		source = "its hostKey"
	}
	return p.errorf(Failed, "shows the host key %s, but %s is %s, so another machine may be posing as it: if you know why the key changed, set its hostKey to the new one",
		p.shown[0], source, p.want)
}
