package replica

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordination "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	v1 "stockman.dev/stockman/api/v1"
)

// LeaseName is that of the Lease, in the system namespace, whose holder leads.
const LeaseName = "stockman"

// A leader renews its Lease every second. It stops if it has failed to for renewLimit,
// and another takes a Lease that has not changed for term.
const (
	renewLimit = 9 * time.Second
	term       = 15 * time.Second
)

// ErrDeposed means that a leader could not renew its Lease, and so another may lead.
var ErrDeposed = errors.New("this replica has lost its lease, since the store did not answer in time; it stops, since another may lead")

// Election is one process's part in choosing the leader.
type Election struct {
	Leases coordination.LeasesGetter
	// Address is where the others reach this process's inner port, if it has one.
	Address netip.AddrPort
	// Chosen, if set, is told each new leader's Address. That is zero for one that has none.
	Chosen func(netip.AddrPort)
}

// Lead waits to be chosen, and then runs work. Its context ends with ctx, or five seconds
// before another could be chosen. The Lease is given up only once work has returned.
func (e Election) Lead(ctx context.Context, work func(context.Context) error) error {
	host, _ := os.Hostname() // it is only for whoever reads the Lease
	identity := fmt.Sprintf("%s_%.8s@%s", host, rand.Text(), e.Address)
	working, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	lock := &watched{lost: func() { stop(ErrDeposed) }, Interface: &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: v1.SystemNamespace, Name: LeaseName},
		Client:    e.Leases, LockConfig: resourcelock.ResourceLockConfig{Identity: identity},
	}}
	won := make(chan context.Context, 1)
	var elector *leaderelection.LeaderElector
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: term, RenewDeadline: renewLimit, RetryPeriod: time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { won <- leading },
			OnStoppedLeading: func() {},
			// Each call has its own goroutine, so its argument may be out of date.
			OnNewLeader: func(string) {
				if e.Chosen != nil {
					e.Chosen(AddressOf(elector.GetLeader()))
				}
			},
		},
	})
	if err != nil {
		return err
	}
	campaign, withdraw := context.WithCancel(context.WithoutCancel(ctx))
	withdrawn := make(chan struct{})
	go func() { defer close(withdrawn); elector.Run(campaign) }()
	defer func() {
		withdraw()
		<-withdrawn
		release(context.WithoutCancel(ctx), lock.Interface)
	}()

	select {
	case <-working.Done():
		return context.Cause(working)
	case leading := <-won:
		defer context.AfterFunc(leading, func() { stop(ErrDeposed) })()
		if err := work(working); !errors.Is(context.Cause(working), ErrDeposed) {
			return err
		}
		return ErrDeposed
	}
}

// watched tells at once of a Lease that was lost while the process stood still. The elector
// would first try to renew it for renewLimit more.
type watched struct {
	resourcelock.Interface
	lost func()
	// overdue is nil until the Lease has been held.
	overdue *time.Timer
}

func (w *watched) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	held, text, err := w.Interface.Get(ctx)
	if err == nil && w.overdue != nil && held.HolderIdentity != w.Identity() {
		w.lost()
	}
	return held, text, err
}

func (w *watched) Create(ctx context.Context, next resourcelock.LeaderElectionRecord) error {
	return w.renew(func() error { return w.Interface.Create(ctx, next) })
}

func (w *watched) Update(ctx context.Context, next resourcelock.LeaderElectionRecord) error {
	return w.renew(func() error { return w.Interface.Update(ctx, next) })
}

func (w *watched) renew(write func() error) error {
	asked := time.Now()
	err := write()
	if err == nil {
		if w.overdue != nil {
			w.overdue.Stop()
		}
		w.overdue = time.AfterFunc(time.Until(asked.Add(renewLimit+time.Second)), w.lost)
	}
	return err
}

// release spares the next leader the wait for the term to run out. The elector's own
// would first hold up the news that a Lease is lost, for as long as the store is silent.
func release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(ctx, term-renewLimit)
	defer cancel()
	if held, _, err := lock.Get(ctx); err == nil && held.HolderIdentity == lock.Identity() {
		held.HolderIdentity = ""
		_ = lock.Update(ctx, *held) // it then runs out by itself
	}
}

// AddressOf returns the Address in the name of a Lease's holder, or zero.
func AddressOf(holder string) netip.AddrPort {
	address, _ := netip.ParseAddrPort(holder[strings.LastIndex(holder, "@")+1:])
	return address
}
