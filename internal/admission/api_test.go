package admission

import "testing"

func TestAPIAddresses(t *testing.T) {
	const hosts = "pools: [{name: p, " + allRoles + ", ssh: {keySecretRef: {name: k}, hosts: [{name: a, address: 192.0.2.1, internalAddress: 198.51.100.1}]}}]"
	for api, want := range map[string][]string{
		"virtualIP: 192.0.2.10, endpoint: api.example.com":  nil,
		`endpoint: "192.0.2.1:443"`:                         nil,
		`endpoint: "[2001:db8::1]:443"`:                     nil,
		`endpoint: "2001:db8::1"`:                           nil,
		"virtualIP: 192.0.2.10/24":                          {"not an IPv4 address"},
		`virtualIP: "2001:db8::1"`:                          {"not an IPv4 address"},
		"virtualIP: 127.0.0.2":                              {"reserved"},
		"virtualIP: 10.42.0.9":                              {"pod range"},
		"virtualIP: 192.0.2.1":                              {"a host in pool"},
		"virtualIP: 198.51.100.1":                           {"a host in pool"},
		"endpoint: 10.43.0.1":                               {"Service range"},
		"endpoint: 0.0.0.0":                                 {"no client"},
		`endpoint: "https://api.example.com"`:               {"HOST:PORT"},
		`endpoint: "api.example.com:70000"`:                 {"HOST:PORT"},
		`endpoint: "api.example.com:"`:                      {"HOST:PORT"},
		`endpoint: "[api.example.com]:443"`:                 {"HOST:PORT"},
		`virtualIP: 192.0.2.10, endpoint: "192.0.2.10:443"`: {"port 6443"},
	} {
		t.Run(api, func(t *testing.T) {
			wantFindings(t, check(t, parse(t, cluster(hosts+", api: {"+api+"}"))).Errors, want...)
		})
	}
}
