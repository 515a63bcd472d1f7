package admission

import (
	"strings"
	"testing"
)

func TestSSHFields(t *testing.T) {
	const key = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIDtqJ7zOtqQtYqOo0CpvDXNlMhV3HeJDpjrASKGLWdop"
	fingerprint := "SHA256:" + strings.Repeat("A", 43)
	for fields, want := range map[string][]string{
		"useAgent: true, hostKey: '" + key + " root@a', bastion: {address: b, hostKey: '" + fingerprint + "'}": nil,

		"user: ops":                              {"spec.ssh.keySecretRef: is missing"},
		"useAgent: true, hostKey: 'SHA256:AAAA'": {"spec.ssh.hostKey: is not a whole SHA256 fingerprint"},
		`useAgent: true, hostKey: "` + key + `\n` + key + `"`:      {"more than one line"},
		"useAgent: true, bastion: {address: b, hostKey: MARKED}":   {"spec.ssh.bastion.hostKey: is neither a public key nor"},
		"useAgent: true, bastion: {address: 'ops@jump.test:2222'}": {"spec.ssh.bastion.address"},
	} {
		report := check(t, parse(t, manifest("Machine", "m", "clusterName: c, roles: [worker], ssh: {address: a, "+fields+"}")))
		wantFindings(t, report.Errors, want...)
		for _, f := range report.Errors {
			if strings.Contains(f.Message, "MARKED") {
				t.Errorf("%s quotes the key", f)
			}
		}
	}
}
