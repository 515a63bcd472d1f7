package ssh

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"
	"strings"
	"syscall"
	"unicode"
)

// Kind sorts errors by what a caller would do about them.
type Kind int

// The kinds.
const (
	Failed Kind = iota
	// Unreachable is a host or bastion that is down. Trying again costs it nothing.
	Unreachable
	// Refused is a failed sign-in. Too many of them get the server banned.
	Refused
	// NotUploaded means that the agent never ran, so the host is as it was.
	NotUploaded
	// NoServer is a host that is up, but cannot reach the server.
	NoServer
	// Foreign is a host that is another Machine's. It has not been touched.
	Foreign
)

// Error is what went wrong with a host or its bastion.
type Error struct {
	Kind Kind
	text string
}

func (e *Error) Error() string { return e.text }

// KindOf returns Failed for an error that is not an Error.
func KindOf(err error) Kind {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Kind
	}
	return Failed
}

func (p peer) errorf(kind Kind, format string, args ...any) error {
	return &Error{kind, p.String() + " " + fmt.Sprintf(format, args...)}
}

func (p peer) down(cause string) error {
	return p.errorf(Unreachable, "is down or out of reach (%s): check that it is on, that sshd runs, and its address and port", cause)
}

// describe gives a network error's cause, without its addresses.
func describe(err error) string {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return "its name does not resolve"
	}
	if timeout, ok := errors.AsType[net.Error](err); ok && timeout.Timeout() || errors.Is(err, context.Canceled) {
		return "no answer"
	}
	for _, end := range []error{io.EOF, io.ErrUnexpectedEOF, io.ErrClosedPipe, syscall.ECONNRESET, syscall.EPIPE} {
		if errors.Is(err, end) {
			return "it closed the connection"
		}
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	return tame(err.Error())
}

// maxQuote is the most characters of a host's own text in an error.
const maxQuote = 400

// passing matches what differs at each try: the near end of a connection, and
// the random part of the upload's folder.
var passing = regexp.MustCompile(`\S+:\d+->|(` + uploadPrefix + `)\.\w+`)

// tame makes a host's text fit to be quoted.
func tame(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, ""), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.*s", maxQuote, passing.ReplaceAllString(strings.Join(words, " "), "$1"))
}
