//go:build linux

package preflight

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/testenv"
)

func TestMain(m *testing.M) { os.Exit(testenv.Isolated(m)) }

func newSurveyor(t *testing.T, changes files) *Surveyor {
	s := New(t.Context(), "", func() {})
	s.host, s.pause = fakeHost(t, changes), 10*time.Millisecond
	t.Cleanup(s.Forget)
	return s
}

func (s *Surveyor) await(t *testing.T, doing string, want ...string) {
	t.Helper()
	testenv.Eventually(t, time.Minute, fmt.Sprintf("%q and %q", doing, want), func() error {
		if r := s.Result(); r.Doing != doing || !shows(ours(r.Findings), want...) {
			return fmt.Errorf("it is %q, with %q", r.Doing, lines(r.Findings))
		}
		return nil
	})
}

func TestHeldPortsAreNamedUntilFreedAndEchoEndsWithTheConfig(t *testing.T) {
	tcp, err := net.Listen("tcp", "127.0.0.1:0")
	testenv.Must(t, err)
	udp, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Must(t, err)
	ports := []protocol.Port{{Number: tcp.Addr().(*net.TCPAddr).Port, Use: "etcd"}, {Number: udp.LocalAddr().(*net.UDPAddr).Port, UDP: true}}
	s, survey := newSurveyor(t, nil), protocol.Survey{ID: "a", Host: &protocol.HostSurvey{Ports: ports}}
	s.Start(survey, "127.0.0.1")
	s.await(t, "", "ports: /tcp, for etcd, is in use by preflight.test", "ports: /udp")
	if s.Start(survey, "127.0.0.1"); s.Result().Doing != "" {
		t.Error("a repeated survey began again")
	}
	testenv.Must(t, tcp.Close())
	testenv.Must(t, udp.Close())
	s.await(t, "")
	if !(target{address: "127.0.0.1", port: ports[1]}).answers(t.Context()) {
		t.Error("it does not echo")
	}

	s.Release()
	taken, err := net.ListenPacket("udp", udp.LocalAddr().String())
	testenv.Must(t, err)
	defer taken.Close()
	survey.ID = "b"
	s.Start(survey, "127.0.0.1")
	s.await(t, "") // a configured machine does not find its own programs
}

func TestALatePeerIsNoProblemAndASilentOneIs(t *testing.T) {
	free, err := net.ListenPacket("udp", "127.0.0.1:0")
	testenv.Must(t, err)
	testenv.Must(t, free.Close())
	number := free.LocalAddr().(*net.UDPAddr).Port
	// Nothing listens on the TCP port, and a refusal passes.
	ports := []protocol.Port{{Number: number}, {Number: number, UDP: true, Use: "the pod network"}}
	survey := protocol.Survey{ID: "a", Peers: []protocol.SurveyPeer{{ID: "m-2", Name: "two", Address: "127.0.0.1", Ports: ports}}}
	patient, hasty, peer := newSurveyor(t, nil), newSurveyor(t, nil), newSurveyor(t, nil)
	patient.grace, hasty.grace = time.Hour, 0
	patient.Start(survey, "")
	hasty.Start(survey, "")
	patient.await(t, "waiting for other machines to answer")
	hasty.await(t, "", fmt.Sprintf("peers: machine two at 127.0.0.1 on %d/udp (the pod network):", number))
	if got := hasty.Result().Findings[0].Peer; got != "m-2" {
		t.Errorf("the peer is %q", got)
	}
	peer.Start(protocol.Survey{ID: "p", Host: &protocol.HostSurvey{Ports: ports[1:]}}, "127.0.0.1")
	patient.await(t, "")
	hasty.await(t, "")

	peer.Release()
	survey.ID = "b"
	hasty.Start(survey, "")
	hasty.await(t, "") // what has answered is not asked again
}

func TestClockOffsetIsNamedUntilMended(t *testing.T) {
	s := newSurveyor(t, nil)
	for offset, want := range map[time.Duration][]string{time.Hour: {"clock: behind"}, -time.Hour: {"clock: ahead of"}} {
		survey := protocol.Survey{ID: offset.String(), Now: time.Now().Add(offset), Host: &protocol.HostSurvey{}}
		s.Start(survey, "127.0.0.1")
		s.await(t, "", want...)
		survey.Now = time.Now()
		s.Start(survey, "127.0.0.1")
		s.await(t, "")
	}
}

// The apt-get here is a stand-in, which installs once the file "go" is there.
func TestPackagesAreInstalledOnlyIfAllowed(t *testing.T) {
	s := newSurveyor(t, files{"/sbin/runc": gone, "/var/lib/etcd/member": "", "/fake/apt-get": `#!/bin/sh
cd "${0%/*}/.."; PATH=/bin:/usr/bin; touch ran
until [ -e go ]; do sleep 0.01; done; cp sbin/nft sbin/runc`})
	t.Setenv("PATH", s.host.path("/fake"))
	s.Start(protocol.Survey{ID: "another's", Host: &protocol.HostSurvey{Packages: true}}, "127.0.0.1")
	s.await(t, "", "kubernetes: /var/lib/etcd", "packages: lacks runc")
	s.Start(protocol.Survey{ID: "forbidden", Host: &protocol.HostSurvey{}}, "127.0.0.1")
	s.await(t, "", "kubernetes: /var/lib/etcd", "packages: lacks runc")
	testenv.Must(t, os.RemoveAll(s.host.path("/var/lib/etcd")))
	if s.await(t, "", "packages: lacks runc"); s.host.has("ran") {
		t.Error("it ran apt-get")
	}
	s.Start(protocol.Survey{ID: "allowed", Host: &protocol.HostSurvey{Packages: true}}, "127.0.0.1")
	s.await(t, "installing host packages with apt-get: runc conntrack")
	testenv.Must(t, os.WriteFile(filepath.Join(s.host.root, "go"), nil, 0o600))
	s.await(t, "")
}
