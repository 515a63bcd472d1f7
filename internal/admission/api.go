package admission

import (
	// An image's digest parses only if its hash is linked.
	_ "crypto/sha256"
	"strings"

	v1 "stockman.dev/stockman/api/v1"
)

func (r *Report) checkAPI(spec *v1.SelfManaged) {
	for i, san := range spec.API.SANs {
		if _, isIP := parseIP(san); !isIP && !isDNSName(strings.TrimPrefix(san, "*.")) {
			r.errorf(selfManagedPath.Child("api", "sans").Index(i),
				"%s is neither an IP address nor a DNS name; write one of those, with no scheme or port", brief(san))
		}
	}
}
