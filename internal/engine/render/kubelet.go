package render

import (
	"fmt"
	"net/url"
	"strings"

	"stockman.dev/stockman/internal/engine"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Standard paths, which storage and network drivers expect.
const (
	containerdSocket = "/run/containerd/containerd.sock"
	cniConfigDir     = "/etc/cni/net.d"
	volumePluginDir  = "/var/lib/kubelet/volumeplugins"
)

const (
	kubeletPort = 10250
	// kubeletReloads is the first minor whose kubelet reads its serving certificate
	// more than once.
	kubeletReloads = 32
)

type kubeletConfig struct {
	header
	Authentication struct {
		X509 struct {
			ClientCAFile string `json:"clientCAFile"`
		} `json:"x509"`
	} `json:"authentication"`
	TLSCertFile       string   `json:"tlsCertFile"`
	TLSPrivateKeyFile string   `json:"tlsPrivateKeyFile"`
	ClusterDNS        []string `json:"clusterDNS"`
	ClusterDomain     string   `json:"clusterDomain"`
	ResolvConf        string   `json:"resolvConf"`
	CgroupDriver      string   `json:"cgroupDriver"`
	VolumePluginDir   string   `json:"volumePluginDir"`
	FailSwapOn        bool     `json:"failSwapOn"`
	FailCgroupV1      *bool    `json:"failCgroupV1,omitempty"`
	OOMScoreAdj       *int     `json:"oomScoreAdj,omitempty"`

	// SerializeImagePulls is off, or one registry that does not answer would hold up every new pod.
	SerializeImagePulls bool `json:"serializeImagePulls"`

	ImageGCHighThresholdPercent int               `json:"imageGCHighThresholdPercent,omitempty"`
	EvictionHard                map[string]string `json:"evictionHard,omitempty"`
}

func (n *node) kubelet() {
	name := n.machine.NodeName
	kubeconfig, cert := n.client(protocol.Kubelet, balancedAPIPort, n.nodeIdentity())
	serving := n.cert("kubelet-serving", engine.KubeletCA, pki.Request{Name: "system:node:" + name, Hosts: append([]string{name}, n.addresses()...)})

	// A config file's defaults are the safe ones: no anonymous calls, no
	// read-only port, and authorization by the API.
	config := kubeletConfig{
		header:      header{"kubelet.config.k8s.io/v1beta1", "KubeletConfiguration"},
		TLSCertFile: serving, TLSPrivateKeyFile: serving,
		ClusterDNS: n.podResolvers(), ClusterDomain: n.spec.Network.Domain(), ResolvConf: n.host.ResolvConf,
		CgroupDriver: "cgroupfs", VolumePluginDir: volumePluginDir,
	}
	config.Authentication.X509.ClientCAFile = n.trust(engine.ClusterCA)
	if n.host.Systemd {
		config.CgroupDriver = "systemd"
	}
	if n.minor >= 31 {
		config.FailCgroupV1 = new(false)
	}
	if n.host.NoResourceControl {
		config.OOMScoreAdj = new(0)
	}
	if n.host.SharedKernel {
		// The disk is the host's, and mostly holds things that no eviction would free.
		config.ImageGCHighThresholdPercent = 100
		config.EvictionHard = map[string]string{"memory.available": "100Mi", "nodefs.available": "500Mi", "imagefs.available": "500Mi"}
	}

	process := protocol.Process{
		Name: protocol.Kubelet, Reads: []string{n.trust(engine.ClusterCA)},
		After: n.apiReady(balancedAPIPort), AfterImages: true,
		Probe: &protocol.Endpoint{URL: "http://" + hostPort(loopback, kubeletHealthPort) + "/healthz"},
	}
	if round := n.rounds[protocol.Kubelet]; round > 0 && n.minor < kubeletReloads { // so that a rotation restarts it within the budget
		process.Env = []string{fmt.Sprint("STOCKMAN_CERTIFICATES=", round)}
	}
	// With its taints from the first moment, no pod lands where it should not.
	var taints []string
	for _, t := range MarksOf(n.spec, n.machine).Taints {
		taints = append(taints, t.Key+"="+t.Value+":"+string(t.Effect))
	}
	if len(taints) > 0 {
		process.FirstArgs = []string{"--register-with-taints=" + strings.Join(taints, ",")}
	}
	if id := n.machine.ProviderID; id != "" {
		process.FirstArgs = append(process.FirstArgs, "--provider-id="+id)
	}
	ours := flags{
		"config":                     n.file("kubelet.json", protocol.JSON(config)),
		"kubeconfig":                 kubeconfig,
		"hostname-override":          name,
		"node-ip":                    strings.Join(n.addresses(), ","),
		"container-runtime-endpoint": "unix://" + containerdSocket,
	}
	if dir := n.spec.DataDirectories.Kubelet; dir != "" {
		ours["root-dir"], ours["cert-dir"] = dir, dir+"/pki"
	}
	if n.spec.CloudProvider != nil {
		ours["cloud-provider"] = "external"
	}
	n.kubeletPulls(&process, ours)
	n.run(process, ours, n.settings.Components.Kubelet)

	n.config.Observe.Node = &protocol.Endpoint{
		URL:   https(loopback, balancedAPIPort) + "/api/v1/nodes?fieldSelector=" + url.QueryEscape("metadata.name="+name),
		Trust: n.trust(engine.ClusterCA), Cert: cert,
	}
}

// nodeIdentity is the kubelet's, which NodeRestriction confines to its own Node.
func (n *node) nodeIdentity(groups ...string) pki.Request {
	return pki.Request{Name: "system:node:" + n.machine.NodeName, Groups: append(groups, "system:nodes")}
}
