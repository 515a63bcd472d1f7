//go:build linux

package server

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"

	registration "k8s.io/api/admissionregistration/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/store"
)

// admitDialects tells the gateway's webhooks of the dialects, before it serves.
func (s *server) admitDialects(gw *gateway.Gateway) {
	// Cluster API's kinds need converting even while they are switched off.
	gw.Convert = capi.Webhook{Mapper: gw.Store.RESTMapper()}
	for i, d := range s.dialects {
		if d.Served && d.Off == "" {
			gw.Dialects = append(gw.Dialects, all.Dialects[i])
		}
	}
}

// checked are the definitions of the dialects that are on, less any that is another's.
func (s *server) checked() (definitions []*apiextensionsv1.CustomResourceDefinition) {
	for _, d := range s.dialects {
		if d.Off == "" {
			definitions = append(definitions, d.CRDs...)
		}
	}
	return definitions
}

// announce tells the store where the gateway's webhooks are, and only then has it
// serve the dialects' kinds, so that none is ever written unchecked.
func (s *server) announce(ctx context.Context, gw *gateway.Gateway) error {
	check, convert := s.webhookURL+gw.WebhookPath(), s.webhookURL+gw.ConversionPath()
	for _, d := range s.dialects {
		for _, crd := range d.CRDs {
			if d.Name == capi.Dialect.Name {
				crd.Spec.Conversion = capi.Conversion(convert, gw.CA.Cert)
				if service := serviceAt(convert); service != nil {
					to := crd.Spec.Conversion.Webhook.ClientConfig
					to.URL, to.Service = nil, (*apiextensionsv1.ServiceReference)(service)
				}
			}
		}
	}
	configuration := admission.Configuration(check, gw.CA.Cert, s.checked()...)
	if service := serviceAt(check); service != nil {
		for i := range configuration.Webhooks {
			to := &configuration.Webhooks[i].ClientConfig
			to.URL, to.Service = nil, service
		}
	}
	if s.settings.IsReplica() {
		admission.KeepToOwnNamespaces(configuration)
	}
	if err := store.Apply(ctx, gw.Store, configuration); err != nil {
		return err
	}
	return store.InstallDialects(ctx, gw.Store, s.dialects...)
}

// serviceAt returns the Service of a URL whose host is NAME.NAMESPACE.svc, or else nil. An
// API server cannot look such a name up.
func serviceAt(address string) *registration.ServiceReference {
	parsed, err := url.Parse(address)
	if err != nil {
		return nil
	}
	labels := strings.Split(parsed.Hostname(), ".")
	port, err := strconv.ParseUint(cmp.Or(parsed.Port(), "443"), 10, 16)
	if err != nil || len(labels) != 3 || labels[2] != "svc" {
		return nil
	}
	return &registration.ServiceReference{Name: labels[0], Namespace: labels[1], Path: &parsed.Path, Port: new(int32(port))}
}
