//go:build linux

package onhost

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/client-go/tools/clientcmd"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/engine/render"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
	"stockman.dev/stockman/internal/supervise"
	"stockman.dev/stockman/internal/testenv"
)

func refused(t *testing.T, err error, cause string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), cause) {
		t.Errorf("want an error with %q, got %v", cause, err)
	}
}

func TestOnlyAHolderOfTheCAMakesAKubeconfig(t *testing.T) {
	dir, now := t.TempDir(), time.Now()
	_, err := Kubeconfig(dir, now)
	refused(t, err, "in no cluster")

	ca, err := pki.NewCA("ca", now)
	trust, signer := filepath.Join(dir, "trust"), filepath.Join(dir, "signer")
	testenv.Must(t, errors.Join(err, statefile.Write(trust, ca.Cert), statefile.Write(signer, ca.PEM())))
	hold := func(use engine.KeyUse) {
		config := protocol.NodeConfig{Format: protocol.ConfigFormat, Certs: []protocol.Cert{
			{Authority: string(engine.ClusterCA), Trust: trust}, {Authority: string(use), Trust: trust, Signer: signer},
		}}
		testenv.Must(t, errors.Join(statefile.Save(filepath.Join(dir, "config.json"), config), statefile.Save(filepath.Join(dir, "running.json"), config)))
	}
	hold(engine.EtcdCA)
	_, err = Kubeconfig(dir, now)
	refused(t, err, "control-plane machine")

	hold(engine.ClusterCA)
	text, err := Kubeconfig(dir, now)
	testenv.Must(t, err)
	config, err := clientcmd.RESTConfigFromKubeConfig(text)
	testenv.Must(t, err)
	pair, err := tls.X509KeyPair(config.CertData, config.KeyData)
	roots, poolErr := pki.Pool(config.CAData)
	testenv.Must(t, errors.Join(err, poolErr))
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, KeyUsages: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}})
	if testenv.Must(t, err); !slices.Equal(pair.Leaf.Subject.Organization, []string{render.AdminGroup}) || pair.Leaf.NotAfter.After(now.Add(time.Hour)) {
		t.Errorf("it is for %s, until %s", pair.Leaf.Subject, pair.Leaf.NotAfter)
	}
}

func TestLogsAreFoundByName(t *testing.T) {
	dir := t.TempDir()
	testenv.Must(t, statefile.Write(supervise.LogPath(dir, "kubelet"), []byte("a\nb\nc\n")))
	var out strings.Builder
	if testenv.Must(t, Logs(t.Context(), dir, "kubelet", 2, false, &out)); out.String() != "b\nc\n" {
		t.Errorf("the last two lines are %q", &out)
	}
	refused(t, Logs(t.Context(), dir, "etcd", 2, false, &out), "it has those of: kubelet")
}
