package render

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/json"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// Admission plugins that have fields of their own.
const (
	podSecurityPlugin    = "PodSecurity"
	eventRateLimitPlugin = "EventRateLimit"
)

// apiPolicies holds the API server's flags that say whom it knows, what it lets in and
// what it logs.
func (n *node) apiPolicies() flags {
	admission, audit := n.hardenedPolicies()
	ours := n.admission(admission)
	if audit != nil {
		maps.Copy(ours, n.audit(audit))
	}
	if webhook := n.spec.Authentication.Webhook; webhook != nil {
		maps.Copy(ours, flags{
			"authentication-token-webhook-config-file": n.file("authentication-webhook.kubeconfig", n.secrets.Value(webhook.KubeconfigSecretKeyRef)),
			"authentication-token-webhook-version":     "v1",
			"authentication-token-webhook-cache-ttl":   webhook.CacheTTL.Or(2 * time.Minute).String(),
		})
	}
	return ours
}

func (n *node) audit(audit *v1.Audit) flags {
	policy := []byte(`{"apiVersion":"audit.k8s.io/v1","kind":"Policy","omitStages":["RequestReceived"],"rules":[{"level":"Metadata"}]}`)
	if audit.Policy != nil {
		policy = canonical(audit.Policy.Raw)
	}
	number := func(given, usual int32) string { return strconv.Itoa(int(cmp.Or(given, usual))) }
	return flags{
		"audit-policy-file":   n.file("audit-policy.json", policy),
		"audit-log-path":      cmp.Or(audit.Path, "/var/log/kubernetes/audit.log"),
		"audit-log-format":    cmp.Or(audit.Format, "json"),
		"audit-log-maxsize":   number(audit.MaxSizeMiB, 100),
		"audit-log-maxbackup": number(audit.MaxBackups, 10),
		"audit-log-maxage":    number(audit.MaxAgeDays, 30),
	}
}

// canonical sorts a JSON value's keys, so that saving it again restarts nothing.
func canonical(text []byte) []byte {
	var value any
	if json.Unmarshal(text, &value) != nil {
		return text
	}
	return protocol.JSON(value)
}

// admissionPlugin is one entry of an AdmissionConfiguration.
type admissionPlugin struct {
	Name          string                `json:"name"`
	Path          string                `json:"path,omitempty"`
	Configuration *runtime.RawExtension `json:"configuration,omitempty"`
}

type admissionConfig struct {
	header
	Plugins []admissionPlugin `json:"plugins"`
}

// theirPlugins are those that the user's own AdmissionConfiguration sets up.
func theirPlugins(admission v1.Admission) []admissionPlugin {
	var config admissionConfig
	if admission.Configuration != nil {
		_ = json.Unmarshal(canonical(admission.Configuration.Raw), &config) // it was checked before it was stored
	}
	return config.Plugins
}

func (n *node) admission(admission v1.Admission) flags {
	plugins := theirPlugins(admission)
	add := func(name string, config any) {
		plugins = append(plugins, admissionPlugin{Name: name, Configuration: &runtime.RawExtension{Raw: protocol.JSON(config)}})
	}
	if admission.PodSecurity != nil {
		add(podSecurityPlugin, podSecurityConfig(admission.PodSecurity))
	}
	if limits := admission.EventRateLimits; len(limits) > 0 {
		byType := func(a, b v1.EventRateLimit) int { return cmp.Compare(a.Type, b.Type) }
		add(eventRateLimitPlugin, struct {
			header
			Limits []v1.EventRateLimit `json:"limits"`
		}{header{"eventratelimit.admission.k8s.io/v1alpha1", "Configuration"}, slices.SortedFunc(slices.Values(limits), byType)})
	}

	// A plugin that is given a configuration is meant to run.
	enabled := append([]string{"NodeRestriction"}, admission.EnablePlugins...)
	for _, p := range plugins {
		enabled = append(enabled, p.Name)
		if n.holds(p.Path) {
			n.alsoReads[protocol.APIServer] = append(n.alsoReads[protocol.APIServer], p.Path)
		}
	}
	enabled = slices.DeleteFunc(inOrder(enabled), func(name string) bool { return slices.Contains(admission.DisablePlugins, name) })
	ours := flags{"enable-admission-plugins": strings.Join(enabled, ",")}
	if len(admission.DisablePlugins) > 0 {
		ours["disable-admission-plugins"] = strings.Join(inOrder(admission.DisablePlugins), ",")
	}
	if len(plugins) > 0 {
		config := admissionConfig{header{"apiserver.config.k8s.io/v1", "AdmissionConfiguration"}, plugins}
		ours["admission-control-config-file"] = n.file("admission.json", protocol.JSON(config))
	}
	return ours
}

// inOrder returns a set's members sorted, each once.
func inOrder(set []string) []string { return slices.Compact(slices.Sorted(slices.Values(set))) }

type podSecurityConfiguration struct {
	header
	Defaults struct {
		Enforce        v1.PodSecurityLevel `json:"enforce"`
		EnforceVersion string              `json:"enforce-version"`
		Audit          v1.PodSecurityLevel `json:"audit"`
		AuditVersion   string              `json:"audit-version"`
		Warn           v1.PodSecurityLevel `json:"warn"`
		WarnVersion    string              `json:"warn-version"`
	} `json:"defaults"`
	Exemptions struct {
		Namespaces     []string `json:"namespaces"`
		Usernames      []string `json:"usernames,omitempty"`
		RuntimeClasses []string `json:"runtimeClasses,omitempty"`
	} `json:"exemptions"`
}

func podSecurityConfig(given *v1.PodSecurity) podSecurityConfiguration {
	c := podSecurityConfiguration{header: header{"pod-security.admission.config.k8s.io/v1", "PodSecurityConfiguration"}}
	levels, version := &c.Defaults, cmp.Or(given.Version, "latest")
	levels.Enforce = cmp.Or(given.Enforce, v1.PodSecurityPrivileged)
	levels.Audit, levels.Warn = cmp.Or(given.Audit, levels.Enforce), cmp.Or(given.Warn, levels.Enforce)
	levels.EnforceVersion, levels.AuditVersion, levels.WarnVersion = version, version, version
	c.Exemptions.Namespaces = inOrder(append([]string{"kube-system"}, given.ExemptNamespaces...))
	c.Exemptions.Usernames, c.Exemptions.RuntimeClasses = inOrder(given.ExemptUsers), inOrder(given.ExemptRuntimeClasses)
	return c
}
