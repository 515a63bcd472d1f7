package enrol

import (
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/opencontainers/go-digest"

	v1 "stockman.dev/stockman/api/v1"

	_ "crypto/sha256" // go-digest looks it up
)

// minSecret is the length of a secret that Seal makes: 130 random bits.
const minSecret = 26

// Seal gives a JoinToken a fresh secret, and returns the token that an agent
// presents. It cannot be recovered from the object.
func Seal(token *v1.JoinToken) string {
	secret := rand.Text()
	token.Spec.SecretDigest = v1.Digest(digest.FromString(secret))
	return token.Name + "." + secret
}

func splitToken(text string) (name, secret string) {
	at := strings.LastIndexByte(text, '.')
	return text[:max(at, 0)], text[at+1:]
}

// errUnknown does not say which part was wrong, to one who has proved nothing.
var errUnknown = errors.New("the token is not valid, or has been revoked")

var errRemoved = errors.New("the machine has been removed")

func checkSecret(token *v1.JoinToken, secret string) error {
	if len(secret) < minSecret || subtle.ConstantTimeCompare([]byte(digest.FromString(secret)), []byte(token.Spec.SecretDigest)) != 1 {
		return errUnknown
	}
	return nil
}

// checkLimits says why a token does not admit this use.
func checkLimits(token *v1.JoinToken, machine *v1.Machine, use v1.TokenUse, now time.Time) error {
	switch spec := token.Spec; {
	case now.After(spec.Expires.Time):
		return errors.New("the token has expired")
	case spec.ClusterName != machine.Spec.ClusterName || spec.MachineName != "" && spec.MachineName != machine.Name:
		return errors.New("the token is not for this machine")
	case slices.ContainsFunc(machine.Spec.Roles, func(role v1.Role) bool { return !spec.Roles.Has(role) }):
		return errors.New("the token does not allow this machine's roles")
	case machine.DeletionTimestamp != nil:
		return errRemoved
	case machine.Status.Identity != nil:
		return errors.New("another agent has enrolled as this machine; remove the machine before its name is used again")
	case len(token.Status.UsedBy) >= int(spec.Uses) && !slices.Contains(token.Status.UsedBy, use):
		return errors.New("the token has been used up")
	}
	return nil
}
