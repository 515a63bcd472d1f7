package admission

import (
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubeuser "k8s.io/apiserver/pkg/authentication/user"
	"k8s.io/client-go/rest"
	review "sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/protocol"
)

// serverUser counts only among the store's masters, so that nobody else gains by the name.
const serverUser = "system:stockman"

// ServerAccount is the service account that the chart's replicas run as.
const ServerAccount = "system:serviceaccount:" + v1.SystemNamespace + ":stockman"

// byServer is isServer in CEL.
var byServer = fmt.Sprintf(`(%[1]s == %[2]q || %[1]s == %[3]q && %[4]q in request.?userInfo.?groups.orValue([]))`,
	`request.?userInfo.?username.orValue("")`, ServerAccount, serverUser, kubeuser.SystemPrivilegedGroup)

// AsServer turns the administrator's config into that of the server's controllers, whose
// writes the Webhook can then tell from a person's.
func AsServer(admin *rest.Config) *rest.Config {
	config := rest.CopyConfig(admin)
	config.Impersonate = rest.ImpersonationConfig{UserName: serverUser, Groups: []string{kubeuser.SystemPrivilegedGroup}}
	return config
}

func isServer(req review.Request) bool {
	return req.UserInfo.Username == ServerAccount ||
		req.UserInfo.Username == serverUser && slices.Contains(req.UserInfo.Groups, kubeuser.SystemPrivilegedGroup)
}

// actsForOwners reports whether a write is the server's, or the dry run of one of the
// server's by which "stockman plan" learns what would be stored.
func actsForOwners(req review.Request) bool {
	var options metav1.UpdateOptions
	return isServer(req) || req.DryRun != nil && *req.DryRun && json.Unmarshal(req.Options.Raw, &options) == nil && options.FieldManager == dialect.FieldOwner
}

// takesOver reports whether the server is storing what a later life of it had admitted.
func takesOver(req review.Request) bool {
	var options metav1.UpdateOptions
	return isServer(req) && json.Unmarshal(req.Options.Raw, &options) == nil && options.FieldManager == protocol.TakeOverManager
}
