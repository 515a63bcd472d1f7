//go:build linux

package server

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"stockman.dev/stockman/api/crds"
	capicontroller "stockman.dev/stockman/internal/controller/capi"
	dialectcontroller "stockman.dev/stockman/internal/controller/dialect"
	verrazzanocontroller "stockman.dev/stockman/internal/controller/verrazzano"
	"stockman.dev/stockman/internal/dialect/all"
	"stockman.dev/stockman/internal/dialect/capi"
	"stockman.dev/stockman/internal/dialect/templated"
	"stockman.dev/stockman/internal/dialect/verrazzano"
	"stockman.dev/stockman/internal/store"
)

// surveyDialects settles what becomes of each of all.Dialects, in their order.
func (s *server) surveyDialects(ctx context.Context, c client.Client) error {
	s.dialects = nil
	for _, d := range all.Dialects {
		definitions, err := crds.Of(d.Name)
		if err != nil {
			return err
		}
		stored := &store.Dialect{Name: d.Name, Needs: d.Needs, CRDs: definitions, Viewable: d.Viewable()}
		if slices.Contains(strings.Split(s.settings.DisabledDialects, ","), d.Name) {
			stored.Off = fmt.Sprintf("the %s dialect is switched off; take it out of the server's --disable-dialects", d.Name)
		}
		s.dialects = append(s.dialects, stored)
	}
	if err := store.Survey(ctx, c, s.dialects...); err != nil {
		return err
	}
	for _, d := range s.dialects {
		if d.Foreign != "" {
			s.log.Warn("another controller installed a dialect's definition, so Stockman leaves its kinds to that one", "dialect", d.Name, "definition", d.Foreign)
		} else if d.Off != "" {
			s.log.Info(d.Off)
		}
	}
	return nil
}

// addDialects adds their controllers, once their kinds are served.
func (s *server) addDialects(m manager.Manager) error {
	served := []dialectcontroller.Served{{Dialect: templated.Dialect}}
	for i, d := range s.dialects {
		if !d.Served {
			continue
		}
		served = append(served, dialectcontroller.Served{Dialect: all.Dialects[i], Foreign: d.Foreign != "", Off: d.Off})
		if d.Name == capi.Dialect.Name && d.Off == "" {
			if err := capicontroller.Add(m, capicontroller.Options{Foreign: d.Foreign != ""}); err != nil {
				return err
			}
		}
	}
	return errors.Join(s.addRegistrations(m, served), dialectcontroller.Add(m, served...))
}

func (s *server) addRegistrations(m manager.Manager, served []dialectcontroller.Served) error {
	if !s.settings.RegisterClusterAPI {
		return nil
	}
	ours := slices.ContainsFunc(served, func(d dialectcontroller.Served) bool {
		return d.Name == verrazzano.Dialect.Name && d.Off == "" && !d.Foreign
	})
	if !ours || !slices.ContainsFunc(served, func(d dialectcontroller.Served) bool { return d.Name == capi.Dialect.Name }) {
		s.log.Warn("--register-cluster-api has no effect: it needs the verrazzano dialect, and Cluster API's v1beta2 to be served")
		return nil
	}
	return verrazzanocontroller.Add(m)
}
