package ocifake

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/oracle/oci-go-sdk/v65/common"
	ce "github.com/oracle/oci-go-sdk/v65/containerengine"

	"stockman.dev/stockman/internal/optional"
	cloud "stockman.dev/stockman/test/cloud"
)

// workRequest is one of OKE's operations.
type workRequest struct {
	ce.WorkRequestSummary
	cluster string
	errors  []ce.WorkRequestError
}

func (w *workRequest) running() bool { return w.Status == ce.WorkRequestStatusInProgress }

// change serves an operation that answers with a work request, and no body.
func (f *Fake) change(pattern, name string, handler func(*call) error) {
	f.op(pattern, name, cloud.Mutation, func(c *call) (any, error) { return nil, handler(c) })
}

// begin starts work on a cluster or a pool, which is in a state meanwhile and then ACTIVE,
// unless finish gives it another. Nothing of the work shows until finish has run.
func (f *Fake) begin(c *call, e *entity, operation ce.WorkRequestOperationTypeEnum, state string, takes time.Duration, finish func() error) {
	w := &workRequest{cluster: e.id, WorkRequestSummary: ce.WorkRequestSummary{
		Id: new(fmt.Sprintf("ocid1.clustersworkrequest.oc1.iad.a%04d", len(f.work))), CompartmentId: &e.compartment,
		OperationType: operation, Status: ce.WorkRequestStatusInProgress, TimeAccepted: &common.SDKTime{Time: f.Now()},
		Resources: []ce.WorkRequestResource{{EntityType: &e.kind, Identifier: &e.id}},
	}}
	if e.kind != "cluster" {
		w.cluster = e.parent
	}
	f.work, e.state = append(f.work, w), state
	c.header.Set("Opc-Work-Request-Id", *w.Id)
	if c.status == http.StatusOK {
		c.status = http.StatusAccepted
	}
	f.After(takes, func() {
		e.state, w.Status, w.TimeFinished = "ACTIVE", ce.WorkRequestStatusSucceeded, &common.SDKTime{Time: f.Now()}
		if cause, failed := errors.AsType[*failure](finish()); failed {
			w.Status, w.errors = ce.WorkRequestStatusFailed, []ce.WorkRequestError{{Code: &cause.Code, Message: &cause.Message, Timestamp: w.TimeFinished}}
		}
	})
}

func (f *Fake) serveWork() {
	f.op("GET "+engine+"/workRequests", "ListWorkRequests", cloud.Read, func(c *call) (any, error) {
		query := c.URL.Query()
		var found []ce.WorkRequestSummary
		for _, w := range f.work {
			if *w.CompartmentId == query.Get("compartmentId") && (!query.Has("clusterId") || query.Get("clusterId") == w.cluster) &&
				(!query.Has("status") || slices.Contains(query["status"], string(w.Status))) {
				found = append(found, w.WorkRequestSummary)
			}
		}
		if query.Get("sortBy") == "TIME_FINISHED" {
			slices.SortStableFunc(found, func(a, b ce.WorkRequestSummary) int {
				return optional.Value(a.TimeFinished).Compare(optional.Value(b.TimeFinished).Time)
			})
		}
		if query.Get("sortOrder") == "DESC" {
			slices.Reverse(found)
		}
		return paged(c, found), nil
	})
	f.op("GET "+engine+"/workRequests/{id}/errors", "ListWorkRequestErrors", cloud.Read, func(c *call) (any, error) {
		for _, w := range f.work {
			if *w.Id == c.PathValue("id") {
				return append([]ce.WorkRequestError{}, w.errors...), nil
			}
		}
		return nil, notFound()
	})
}
