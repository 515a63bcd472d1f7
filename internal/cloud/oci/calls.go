package oci

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"strings"

	"github.com/oracle/oci-go-sdk/v65/common"

	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// Error is OCI's refusal of a call. It leaves out the time and the request's ID, so that a
// status which quotes it stays the same from one try to the next.
type Error struct {
	Operation, Code, Message string
	Status                   int
}

func (e *Error) Error() string { return e.Operation + ": " + e.Code + ": " + e.Message }

// NotFound is the code both for what does not exist and for what the caller may not see.
// So it never proves that something has gone: only its state, or a list, does.
const NotFound = "NotAuthorizedOrNotFound"

// Explain turns the SDK's error into an Error with a class. Any other is returned as it is.
func Explain(err error) error {
	var failure common.ServiceErrorRichInfo
	if !errors.As(err, &failure) {
		return err
	}
	e := &Error{failure.GetOperationName(), failure.GetCode(), failure.GetMessage(), failure.GetHTTPStatusCode()}
	class := cloud.ClassOfStatus(e.Status)
	switch {
	case e.Code == "LimitExceeded", e.Code == "QuotaExceeded", strings.Contains(e.Message, "Out of host capacity"):
		class = cloud.Quota
	case e.Status == http.StatusNotFound, strings.HasPrefix(e.Code, "NotAuthorized"), e.Code == "RelatedResourceNotAuthorizedOrNotFound":
		class = cloud.Denied
	}
	return class.Mark(e)
}

// Err is Explain for a call whose answer is not needed.
func Err[T any](_ T, err error) error { return Explain(err) }

// Code returns OCI's code for an error, if it has one.
func Code(err error) string {
	if e, is := errors.AsType[*Error](Explain(err)); is {
		return e.Code
	}
	return ""
}

// List gathers every page, and explains any error.
func List[T any](fetch func(page *string) (items []T, next *string, err error)) ([]T, error) {
	var all []T
	var page *string
	for {
		items, next, err := fetch(page)
		if err != nil {
			return nil, Explain(err)
		}
		all, page = append(all, items...), next
		if optional.Value(page) == "" {
			return all, nil
		}
	}
}

// Owner is the cluster for which things are made.
type Owner struct {
	// ID is the value of their cloud.OwnerTag, and Name is the start of their display names.
	ID, Name string
	// Extra are further tags to make them with.
	Extra map[string]string
}

// Tags are the free-form tags to make something with.
func (o Owner) Tags() map[string]string {
	tags := map[string]string{}
	maps.Copy(tags, o.Extra)
	tags[cloud.OwnerTag] = o.ID
	return tags
}

// Owns reports whether free-form tags are those of something that was made for the Owner.
func (o Owner) Owns(tags map[string]string) bool { return o.ID != "" && tags[cloud.OwnerTag] == o.ID }

// Create makes a call with a retry token that is the same for the same key, and explains
// any error. OCI voids a token once what it made has been deleted; the next of a fixed
// series is then used, so that a repeat still arrives at the same one.
func (o Owner) Create(key string, call func(token *string) error) (err error) {
	for n := range 20 {
		token := fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s\x00%s\x00%d", o.ID, key, n)))
		if err = Explain(call(&token)); Code(err) != "InvalidatedRetryToken" {
			break
		}
	}
	return err
}
