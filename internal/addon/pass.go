package addon

import (
	"context"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// pass is one visit to a cluster for one Addon.
type pass struct {
	addon           client.ObjectKey
	timeout         time.Duration
	prunes, repairs bool

	config *rest.Config
	api    client.Client
	// lost is true if the last request got no answer.
	lost atomic.Bool

	record record
	// saved is the record as the cluster has it.
	saved []byte

	hidden  hidden
	outcome Outcome
}

// answerLimit is for the start of an answer, and outlasts an admission webhook's.
const answerLimit = 45 * time.Second

// open ties every request to life, since Helm and discovery pass no context of their own.
func (p *pass) open(life context.Context, config *rest.Config) (err error) {
	p.config = rest.CopyConfig(config)
	p.config.WarningHandler, p.config.ContentType = rest.NoWarnings{}, runtime.ContentTypeJSON
	p.config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return promhttp.RoundTripperFunc(func(request *http.Request) (*http.Response, error) {
			ctx, cancel := context.WithCancel(request.Context())
			if context.AfterFunc(life, cancel); life.Err() != nil {
				cancel()
			}
			defer time.AfterFunc(answerLimit, cancel).Stop()
			response, err := next.RoundTrip(request.WithContext(ctx))
			p.lost.Store(err != nil && request.Context().Err() == nil && life.Err() == nil)
			return response, err
		})
	})
	if p.api, err = client.New(p.config, client.Options{}); err != nil {
		return err
	}
	p.record, p.saved, err = p.readRecord(life, p.addon)
	return err
}
