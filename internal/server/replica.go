//go:build linux

package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"time"

	kubeuser "k8s.io/apiserver/pkg/authentication/user"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/admission"
	"stockman.dev/stockman/internal/gateway"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/replica"
	"stockman.dev/stockman/internal/serverbackup"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/store"
)

// enterEvery is the pause between tries at a store that is not there yet, or no longer.
const enterEvery = 2 * time.Second

// runReplica runs the server on an existing cluster, where it does its work only if it leads.
func (s *server) runReplica(ctx context.Context, listeners []net.Listener) (err error) {
	if store.HasData(s.dir) {
		return fmt.Errorf("%s holds an embedded store, whose clusters --store-kubeconfig would leave behind: "+
			"take a backup, and with STOCKMAN_HOME set to an empty folder, give it to \"stockman server restore --store-kubeconfig\"", s.dir)
	}
	if s.config, err = store.Existing(s.settings.StoreKubeconfig); err != nil {
		return err
	}
	inner, err := listen(netip.AddrPortFrom(s.settings.Listen.Addr(), s.settings.Listen.Port()+1))
	if err != nil {
		return err
	}
	defer inner.Close()
	direct, err := newClient(s.config)
	if err != nil {
		return err
	}
	r := &replica.Replica{Public: listeners, Inner: inner, Log: s.log}
	if r.Leases, err = coordination.NewForConfig(s.config); err != nil {
		return err
	}
	// To wait here mends faster than to exit, since a pod's restarts back off for minutes.
	var admin pki.Pair
	var said string
	for admin, err = s.enter(ctx, direct, r); err != nil; admin, err = s.enter(ctx, direct, r) {
		if err.Error() != said && ctx.Err() == nil {
			said = err.Error()
			s.log.Error("cannot start on the store yet", "store", s.config.Host, "cause", err)
		}
		if !probe.Sleep(ctx, enterEvery) {
			return ctx.Err()
		}
	}
	s.userCA, s.settings.CA = admin.Cert, r.CA.Cert
	s.webhookURL = cmp.Or(s.settings.WebhookURL, "https://"+r.Address.String())
	webhookURL, err := url.Parse(s.webhookURL)
	if err != nil {
		return err
	}
	hooks := &gateway.Gateway{Store: direct, CA: r.CA, Settings: s.settings}
	s.admitDialects(hooks)
	r.Webhooks, r.WebhookHost = hooks.Webhooks(), webhookURL.Hostname()

	if err := errors.Join(s.dir.SaveSettings(s.settings), writeAdmin(s.dir.Kubeconfig(), s.settings.URL(), r.CA.Cert, admin)); err != nil {
		return err
	}
	go func(path, gateway string) {
		for probe.Sleep(ctx, 24*time.Hour) {
			if err := writeAdmin(path, gateway, r.CA.Cert, admin); err != nil {
				s.log.Error("cannot renew the administrator's kubeconfig", "cause", err)
			}
		}
	}(s.dir.Kubeconfig(), s.settings.URL())
	if s.notifySocket != "" { // a follower is as ready as it will be
		s.notify(ctx, func(context.Context) error { return nil })
		s.notifySocket = ""
	}
	return r.Run(ctx, func(ctx context.Context, door net.Listener) error {
		if err := serverbackup.CheckRestored(ctx, direct); err != nil {
			return err
		} else if ca, err := gateway.LoadCA(ctx, direct); err != nil {
			return err
		} else if pki.KeyDigest(ca.Cert) != pki.KeyDigest(r.CA.Cert) {
			return errors.New("the gateway's CA has been replaced since this replica started, so it must start again")
		} else if s.builtIn, err = s.stock(); err != nil {
			return err
		}
		return s.run(ctx, []net.Listener{door})
	})
}

// enter learns what a replica needs of the store, whether or not it will lead. It returns
// the administrators' CA.
func (s *server) enter(ctx context.Context, direct client.Client, r *replica.Replica) (admin pki.Pair, err error) {
	user, err := store.Enter(ctx, direct)
	if err != nil {
		return admin, err
	}
	if s.controllers = s.config; user != admission.ServerAccount {
		s.controllers = admission.AsServer(s.config)
	}
	if err := serverbackup.CheckRestored(ctx, direct); err != nil {
		return admin, err
	} else if r.Address, err = innerAddress(s.settings.Listen, s.config); err != nil {
		return admin, err
	} else if r.CA, err = gateway.LoadCA(ctx, direct); err != nil {
		return admin, err
	} else if err := s.surveyDialects(ctx, direct); err != nil {
		return admin, err
	}
	return gateway.LoadAdminCA(ctx, direct)
}

// innerAddress is where the other replicas reach this one: at the address that it listens
// on, or else at the one from which it reaches the store.
func innerAddress(listen netip.AddrPort, store *rest.Config) (netip.AddrPort, error) {
	address := listen.Addr()
	if address.IsUnspecified() {
		server, _, err := rest.DefaultServerUrlFor(store)
		if err != nil {
			return netip.AddrPort{}, err
		}
		route, err := net.Dial("udp", net.JoinHostPort(server.Hostname(), "443")) // it sends nothing
		if err != nil {
			return netip.AddrPort{}, fmt.Errorf("find this host's address: %w; give it in --listen", err)
		}
		defer route.Close()
		address = route.LocalAddr().(*net.UDPAddr).AddrPort().Addr().Unmap()
	}
	return netip.AddrPortFrom(address, listen.Port()+1), nil
}

// writeAdmin lets the command line beside a replica act as the administrator, as it does
// beside an embedded store. Here it reaches the store through the gateway.
func writeAdmin(path, gateway string, gatewayCA []byte, ca pki.Pair) error {
	const name = "stockman:admin"
	pair, err := ca.Issue(pki.Request{Name: name, Groups: []string{kubeuser.SystemPrivilegedGroup}, Client: true, Life: pki.Year}, time.Now())
	if err != nil {
		return err
	}
	text, err := clientcmd.Write(api.Config{
		Clusters:  map[string]*api.Cluster{name: {Server: gateway, CertificateAuthorityData: gatewayCA}},
		AuthInfos: map[string]*api.AuthInfo{name: {ClientCertificateData: pair.Cert, ClientKeyData: pair.Key}},
		Contexts:  map[string]*api.Context{name: {Cluster: name, AuthInfo: name}}, CurrentContext: name,
	})
	if err != nil {
		return err
	}
	return statefile.Write(path, text)
}
