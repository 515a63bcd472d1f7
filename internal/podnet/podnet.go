//go:build linux

// Package podnet runs one node's part of the pod network: flannel's backends,
// the masquerade rule, and the CNI configuration that makes the node Ready.
package podnet

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net"
	"net/http"
	"os"
	"sync"
	"time"

	"github.com/flannel-io/flannel/pkg/backend"
	_ "github.com/flannel-io/flannel/pkg/backend/hostgw" // registers itself
	_ "github.com/flannel-io/flannel/pkg/backend/vxlan"  // registers itself
	"github.com/flannel-io/flannel/pkg/ipmatch"
	"github.com/flannel-io/flannel/pkg/subnet/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
	watchtools "k8s.io/client-go/tools/watch"
	"k8s.io/client-go/util/retry"
)

type options struct {
	kubeconfig, netConfig, cniConfig, node, address, services, health string
}

// Main runs until ctx ends. It leaves its links, routes and rules in place, so
// that pods keep talking while it restarts. Its health port opens once the
// node is connected.
func Main(ctx context.Context, args []string) error {
	var o options
	flags := flag.NewFlagSet("flannel", flag.ContinueOnError)
	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "how to reach the API")
	flags.StringVar(&o.netConfig, "net-config", "", "flannel's network configuration")
	flags.StringVar(&o.cniConfig, "cni-config", "", "where to write the CNI configuration")
	flags.StringVar(&o.node, "node-name", "", "this node's name")
	flags.StringVar(&o.address, "node-ip", "", "this node's address")
	flags.StringVar(&o.services, "service-cidr", "", "the range of Services' addresses")
	flags.StringVar(&o.health, "health-address", "", "where to answer health checks")
	if err := flags.Parse(args); err != nil {
		return err
	}
	if err := run(ctx, o); ctx.Err() == nil {
		return err
	}
	return nil
}

func run(ctx context.Context, o options) error {
	if err := holdPlace(o.cniConfig); err != nil {
		return err
	}
	if err := os.Setenv("NODE_NAME", o.node); err != nil { // flannel takes it no other way
		return err
	}
	subnets, err := kube.NewSubnetManager(ctx, "", o.kubeconfig, "flannel.alpha.coreos.com", o.netConfig, false)
	if err != nil {
		return err
	}
	config, err := subnets.GetNetworkConfig(ctx)
	if err != nil {
		return err
	}
	family, err := ipmatch.GetIPFamily(config.EnableIPv4, config.EnableIPv6)
	if err != nil {
		return err
	}
	uplink, err := ipmatch.LookupExtIface(o.address, "", "", family, ipmatch.PublicIPOpts{})
	if err != nil {
		return err
	}
	driver, err := backend.NewManager(ctx, subnets, uplink).GetBackend(config.BackendType)
	if err != nil {
		return err
	}
	if err := awaitPodCIDR(ctx, o); err != nil {
		return fmt.Errorf("wait for node %s's pod range: %w", o.node, err)
	}
	// flannel reads the range from a cache of its own, which may be a moment behind.
	var network backend.Network
	if err := retry.OnError(retry.DefaultBackoff, func(error) bool { return ctx.Err() == nil }, func() (err error) {
		network, err = driver.RegisterNetwork(ctx, &sync.WaitGroup{}, config)
		return err
	}); err != nil {
		return err
	}
	pods, own := config.Network.String(), network.Lease().Subnet.String()
	prepareHost := func() error {
		return errors.Join(masquerade(ctx, pods, own), allowForwarding(ctx, pods), routeServices(o.services, uplink.Iface.Index, uplink.IfaceAddr))
	}
	if err := prepareHost(); err != nil {
		return err
	}
	if err := writeCNIConfig(o.cniConfig, own, network.MTU()); err != nil {
		return err
	}
	listener, err := net.Listen("tcp", o.health)
	if err != nil {
		return err
	}
	health := &http.Server{Handler: http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), ReadHeaderTimeout: time.Second}
	ended := make(chan error, 2)
	go func() { ended <- health.Serve(listener) }()
	go func() { network.Run(ctx); ended <- errors.New("flannel's backend stopped") }()

	// A firewall's reload may flush the rules, and a network's the route.
	for tick := time.Tick(time.Minute); ; {
		select {
		case err := <-ended:
			return err
		case <-ctx.Done():
			return nil
		case <-tick:
			if err := prepareHost(); err != nil {
				return err
			}
		}
	}
}

// awaitPodCIDR spares flannel, which exits if the range is not yet assigned.
func awaitPodCIDR(ctx context.Context, o options) error {
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return err
	}
	core, err := corev1client.NewForConfig(config)
	if err != nil {
		return err
	}
	source := cache.NewListWatchFromClient(core.RESTClient(), "nodes", "", fields.OneTermEqualSelector(metav1.ObjectNameField, o.node))
	_, err = watchtools.UntilWithSync(ctx, source, &corev1.Node{}, nil, func(e watch.Event) (bool, error) {
		node, ok := e.Object.(*corev1.Node)
		return ok && node.Spec.PodCIDR != "", nil
	})
	return err
}
