package dialect

import (
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect/fate"
)

// Annotations for the settings of a cluster's agent that other systems keep server-wide.
const (
	AnnotationAgentImage      = "stockman.dev/agent-image"
	AnnotationAgentServerURL  = "stockman.dev/agent-server-url"
	AnnotationAgentPullSecret = "stockman.dev/agent-pull-secret"
)

// AnnotatedAgent returns the agent that an object's annotations describe, and adds to origins
// where each of its fields came from. path is the agent's in the Cluster.
func AnnotatedAgent(obj Object, path string, origins fate.Origins) v1.ClusterAgent {
	take := func(field, key string) string {
		origins[path+"."+field] = "metadata.annotations[" + key + "]"
		return obj.GetAnnotations()[key]
	}
	agent := v1.ClusterAgent{Image: take("image", AnnotationAgentImage), ServerURL: take("serverURL", AnnotationAgentServerURL)}
	if name := take("pullSecretRef", AnnotationAgentPullSecret); name != "" {
		agent.PullSecretRef = &v1.SecretRef{Name: name}
	}
	return agent
}
