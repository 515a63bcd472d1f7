package cloud

import (
	"errors"
	"net/http"
)

// Class says what will end a failure. It is the reason of the wait that reports it.
type Class string

// The classes. Any other failure is retried, and reported as Failed.
const (
	// Busy is a call that must wait for another, or for what was just made to be seen.
	Busy Class = "CloudBusy"
	// Throttled is one that the SDK's own retries did not get through.
	Throttled Class = "Throttled"
	// NoCredentials is for those that are missing, malformed or not allowed, so that no call was made.
	NoCredentials Class = "NoCredentials"
	// Denied is for credentials that are bad, or lack a permission.
	Denied Class = "PermissionDenied"
	// Quota is for a limit of the account, or a want of capacity.
	Quota Class = "QuotaExceeded"
	// Invalid is a request that the cloud will never take as it is.
	Invalid Class = "CloudRejected"
	// Failed is the class of an error that was given none.
	Failed Class = "CloudError"
)

// NeedsUser reports whether waiting is unlikely to help.
func (c Class) NeedsUser() bool {
	return c == NoCredentials || c == Denied || c == Quota || c == Invalid
}

// Setback is Delete's error when it has asked again for what the cloud had accepted and then
// failed. The deletion is under way, and the cloud no longer shows that cause.
type Setback struct{ Cause string }

func (s Setback) Error() string { return s.Cause }

type classed struct {
	error
	class Class
}

func (c classed) Unwrap() error { return c.error }

// Mark gives an error a class, and leaves its words alone. Nil stays nil.
func (c Class) Mark(err error) error {
	if err == nil {
		return nil
	}
	return classed{err, c}
}

// ClassOf returns the outermost class that an error was given.
func ClassOf(err error) Class {
	if c, ok := errors.AsType[classed](err); ok {
		return c.class
	}
	return Failed
}

// ClassOfStatus is the usual meaning of an HTTP status, for when the cloud's code says no more.
func ClassOfStatus(status int) Class {
	switch status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity:
		return Invalid
	case http.StatusUnauthorized, http.StatusForbidden:
		return Denied
	case http.StatusConflict, http.StatusPreconditionFailed:
		return Busy
	case http.StatusTooManyRequests:
		return Throttled
	}
	return Failed
}
