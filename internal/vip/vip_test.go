//go:build linux

package vip_test

import (
	"errors"
	"fmt"
	"net"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/vishvananda/netlink"
	"go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"stockman.dev/stockman/internal/probe"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

// takesOver waits until the subnet reaches m at the virtual IP.
func (m *machine) takesOver(from *machine) {
	m.Helper()
	testenv.Eventually(m, patience, m.name+" to hold the address", func() error {
		if !m.holds() {
			return errors.New("it does not")
		} else if from.holds() {
			m.Fatal("two machines hold the address")
		}
		return nil
	})
	// Only an announcement changes an entry that nothing uses.
	link, err := m.links.LinkByName("eth0")
	m.must(err)
	testenv.Eventually(m, patience, "the announcement", func() error {
		neighbours, err := netlink.NeighList(0, netlink.FAMILY_V4)
		for _, n := range neighbours {
			if n.IP.String() == virtualIP && n.HardwareAddr.String() != link.Attrs().HardwareAddr.String() {
				return fmt.Errorf("the subnet has it at %s", n.HardwareAddr)
			}
		}
		return err
	})
	if _, err := net.DialTimeout("tcp", virtualIP+":1", patience); !errors.Is(err, syscall.ECONNREFUSED) {
		m.Fatalf("a call to a closed port of the address: %v", err)
	}
}

func (m *machine) complains(of string) {
	m.Helper()
	testenv.Eventually(m, patience, "the probe to say "+of, func() error {
		if err := m.probe(); err == nil || !strings.Contains(err.Error(), of) {
			return errors.Join(errors.New("it does not"), err)
		}
		return nil
	})
}

// releases fails unless cause empties the Lease, as opposed to letting it lapse.
func (m *machine) releases(cause func()) {
	m.Helper()
	watch, err := m.leases.Watch(m.Context(), metav1.ListOptions{FieldSelector: "metadata.name=" + protocol.VirtualIPLease, TimeoutSeconds: new(int64(patience.Seconds()))})
	m.must(err)
	defer watch.Stop()
	<-watch.ResultChan()
	cause()
	for event := range watch.ResultChan() {
		if holder := event.Object.(*coordinationv1.Lease).Spec.HolderIdentity; holder == nil {
			return
		} else if *holder != m.config.Holder {
			break
		}
	}
	m.Fatal("the Lease was not released")
}

func (s *site) setNoSpace(action etcdserverpb.AlarmRequest_AlarmAction) {
	e := *s.store.Config().Observe.Etcd
	config, err := probe.TLS(e)
	s.must(err)
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{e.URL}, TLS: config, Logger: zap.NewNop()})
	s.must(err)
	defer client.Close()
	_, err = etcdserverpb.NewMaintenanceClient(client.ActiveConnection()).Alarm(s.Context(),
		&etcdserverpb.AlarmRequest{Action: action, MemberID: 1, Alarm: etcdserverpb.AlarmType_NOSPACE})
	s.must(err)
}

func TestOneMachineHoldsTheAddress(t *testing.T) {
	s := newSite(t)
	a, b, elsewhere := s.newMachine("a", "192.0.2.1"), s.newMachine("b", "192.0.2.2"), s.newMachine("c", "192.0.2.3")

	t.Log("an address that cannot work")
	elsewhere.config.Address = "198.51.100.10"
	elsewhere.start()
	elsewhere.complains("not a host's address on this machine's subnet, 192.0.2.3/24")
	s.ip("-n", "c", "address", "add", virtualIP+"/24", "dev", "eth0")
	a.start()
	a.complains("another host")
	if a.holds() {
		t.Fatal("it took an address that is in use")
	}
	s.ip("-n", "c", "address", "del", virtualIP+"/24", "dev", "eth0")
	a.takesOver(b)
	b.start()
	testenv.Eventually(t, patience, "both probes", func() error { return errors.Join(a.probe(), b.probe()) })
	s.ip("-n", "a", "route", "add", "default", "via", "192.0.2.254")
	for _, to := range []string{"192.0.2.2", "203.0.113.1"} {
		if routes, err := a.links.RouteGet(net.ParseIP(to)); err != nil || routes[0].Src.String() != "192.0.2.1" {
			t.Errorf("the holder's route to %s is %v, %v", to, routes, err)
		}
	}

	t.Log("the holder's API server stops")
	a.releases(a.stopAPI)
	b.takesOver(a)
	a.startAPI()

	t.Log("the holder is told to stop")
	b.releases(func() { b.signal(syscall.SIGTERM) })
	a.takesOver(b)
	b.start()

	t.Log("etcd refuses writes for longer than the address lives")
	s.setNoSpace(etcdserverpb.AlarmRequest_ACTIVATE)
	for began := time.Now(); time.Since(began) < 8*time.Second; time.Sleep(50 * time.Millisecond) {
		if b.holds() {
			t.Fatal("the address moved")
		}
	}
	a.takesOver(b)
	s.setNoSpace(etcdserverpb.AlarmRequest_DEACTIVATE)

	t.Log("the holder is killed")
	lifted, holder := time.Now(), ""
	testenv.Eventually(t, patience, "a renewal", func() error {
		lease, err := s.leases.Get(t.Context(), protocol.VirtualIPLease, metav1.GetOptions{})
		if err == nil && lease.Spec.RenewTime.Time.Before(lifted) {
			err = errors.New("there is none since the alarm")
		} else if err == nil {
			holder = *lease.Spec.HolderIdentity
		}
		return err
	})
	if holder == b.config.Holder { // either may win once the alarm is lifted
		a, b = b, a
	}
	a.takesOver(b)
	a.signal(syscall.SIGKILL)
	b.takesOver(a)
}
