package manifest

import "k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

// localize puts local machines in place of the SSH hosts of an object that has
// passed its checks, and reports whether there were any.
func localize(obj *unstructured.Unstructured) bool {
	spec, _ := obj.Object["spec"].(map[string]any)
	if obj.GetKind() == "Machine" && spec["ssh"] != nil {
		delete(spec, "ssh")
		spec["local"] = map[string]any{}
		return true
	}
	selfManaged, _ := spec["selfManaged"].(map[string]any)
	changed := false
	for _, pool := range mappings(selfManaged["pools"]) {
		if ssh, ok := pool["ssh"].(map[string]any); ok {
			localizePool(pool, mappings(ssh["hosts"]))
			changed = true
		}
	}
	return changed
}

func localizePool(pool map[string]any, sshHosts []map[string]any) {
	hosts, alike := make([]any, len(sshHosts)), true
	for i, sshHost := range sshHosts {
		host := map[string]any{}
		for _, key := range []string{"name", "labels", "taints"} {
			if value := sshHost[key]; value != nil && value != "" && !isEmpty(value) {
				host[key], alike = value, false
			}
		}
		hosts[i] = host
	}
	delete(pool, "ssh")
	if alike {
		pool["local"], pool["count"] = map[string]any{}, int64(len(hosts))
	} else {
		pool["local"] = map[string]any{"hosts": hosts}
	}
}

// mappings returns the entries of a list that are mappings.
func mappings(value any) []map[string]any {
	items, _ := value.([]any)
	var found []map[string]any
	for _, item := range items {
		if fields, ok := item.(map[string]any); ok {
			found = append(found, fields)
		}
	}
	return found
}
