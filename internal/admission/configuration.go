package admission

import (
	"cmp"
	"fmt"
	"slices"

	registration "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/protocol"
)

// Configuration makes the API server call a Webhook at url, whose certificate
// chains to caPEM. While the Webhook is down no spec can be written, but status,
// finalizers and other metadata can, so that work under way still ends.
// dialects are the definitions of the dialects that are on, less any that is another's.
func Configuration(url string, caPEM []byte, dialects ...*apiextensionsv1.CustomResourceDefinition) *registration.ValidatingWebhookConfiguration {
	// A rule that names no subresource does not match a write to status.
	rule := func(resources []string, operations ...registration.OperationType) registration.RuleWithOperations {
		return registration.RuleWithOperations{
			Operations: operations,
			Rule: registration.Rule{
				APIGroups:   []string{v1.GroupVersion.Group},
				APIVersions: []string{v1.GroupVersion.Version},
				Resources:   resources,
			},
		}
	}
	configuration := &registration.ValidatingWebhookConfiguration{
		TypeMeta:   metav1.TypeMeta{APIVersion: registration.SchemeGroupVersion.String(), Kind: "ValidatingWebhookConfiguration"},
		ObjectMeta: metav1.ObjectMeta{Name: "stockman"},
		Webhooks: []registration.ValidatingWebhook{{
			Name:                    "check." + v1.GroupVersion.Group,
			ClientConfig:            registration.WebhookClientConfig{URL: &url, CABundle: caPEM},
			AdmissionReviewVersions: []string{"v1"},
			FailurePolicy:           new(registration.Fail),
			SideEffects:             new(registration.SideEffectClassNone),
			Rules: []registration.RuleWithOperations{
				rule([]string{"clusters", "fleetupgrades", "jointokens", "machines", "machinetemplates", "operations", "releases"}, registration.Create, registration.Update),
				rule([]string{"clusters"}, registration.Delete),
				rule([]string{"addons", "clustertemplates", "grants"}, registration.Create, registration.Update, registration.Delete),
			},
			MatchConditions: []registration.MatchCondition{
				// An owner that is gone would have the garbage collector withdraw a Grant, and an
				// annotation says whether an integration keeps it. It would delete an Addon too.
				{Name: "spec-changes", Expression: `request.operation != "UPDATE" || object.spec != oldObject.spec || object.kind == "Addon" && ` +
					gains("ownerReferences") + ` || object.kind == "Grant" && (` +
					gains("ownerReferences") + ` || ` + gains("annotations") + ` || has(oldObject.metadata.annotations) && !has(object.metadata.annotations))`},
				{Name: "deletion-begins", Expression: deletionBegins},
			},
		}, {
			Name:                    "tokens." + v1.GroupVersion.Group,
			ClientConfig:            registration.WebhookClientConfig{URL: &url, CABundle: caPEM},
			AdmissionReviewVersions: []string{"v1"},
			FailurePolicy:           new(registration.Fail),
			SideEffects:             new(registration.SideEffectClassNone),
			Rules: []registration.RuleWithOperations{{
				Operations: []registration.OperationType{registration.Create, registration.Update},
				Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
			NamespaceSelector: &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{
				{Key: corev1.LabelMetadataName, Operator: metav1.LabelSelectorOpNotIn, Values: []string{v1.SystemNamespace}},
			}},
			MatchConditions: []registration.MatchCondition{{Name: "asks-for-a-token", Expression: `has(object.type) && object.type == "` +
				string(corev1.SecretTypeServiceAccountToken) + `" && (request.operation == "CREATE" || ` + gains("annotations") + `)`}},
		}},
	}
	add := func(name, expression string, rules ...registration.RuleWithOperations) {
		hook := configuration.Webhooks[0]
		hook.Name, hook.Rules = name+"."+v1.GroupVersion.Group, rules
		hook.MatchConditions = []registration.MatchCondition{{Name: "matters", Expression: expression}}
		configuration.Webhooks = append(configuration.Webhooks, hook)
	}
	marked := []registration.RuleWithOperations{rule([]string{"*"}, registration.Create, registration.Update), {
		Operations: []registration.OperationType{registration.Create, registration.Update},
		Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets", "configmaps"}},
	}}
	maker := fmt.Sprintf(`.metadata.?annotations[?%q].orValue("")`, v1.AnnotationManagedBy)
	add("makers", `!`+byServer+` && object`+maker+` != (request.operation == "CREATE" ? "" : oldObject`+maker+`)`, marked...)
	add("namespaces", deletionBegins, registration.RuleWithOperations{
		Operations: []registration.OperationType{registration.Delete},
		Rule:       registration.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"namespaces"}},
	})
	names := []string{}
	for _, crd := range dialects {
		names = append(names, crd.Name)
	}
	add("definitions", fmt.Sprintf(`oldObject.spec.group == %q || oldObject.metadata.name in %s`, v1.GroupVersion.Group, protocol.JSON(names)),
		registration.RuleWithOperations{
			Operations: []registration.OperationType{registration.Delete},
			Rule:       registration.Rule{APIGroups: []string{apiextensionsv1.GroupName}, APIVersions: []string{"v1"}, Resources: []string{"customresourcedefinitions"}},
		})
	add("templated", dialectChanges, rule([]string{"templatedclusters"}, registration.Create, registration.Update, registration.Delete))
	if len(dialects) > 0 {
		add("dialects", dialectChanges, dialectRules(dialects)...)
	}
	return configuration
}

const deletionBegins = `request.operation != "DELETE" || !has(oldObject.metadata.deletionTimestamp)`

// KeepToOwnNamespaces leaves the rest of an existing cluster free of the hooks that are
// for Kubernetes' own kinds alone, so that it is not held up while Stockman is down.
func KeepToOwnNamespaces(configuration *registration.ValidatingWebhookConfiguration) {
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		if slices.ContainsFunc(hook.Rules, func(r registration.RuleWithOperations) bool { return r.APIGroups[0] != corev1.GroupName }) {
			continue
		}
		hook.NamespaceSelector = cmp.Or(hook.NamespaceSelector, &metav1.LabelSelector{})
		hook.NamespaceSelector.MatchExpressions = append(hook.NamespaceSelector.MatchExpressions,
			metav1.LabelSelectorRequirement{Key: v1.LabelInUse, Operator: metav1.LabelSelectorOpExists})
	}
}

// Closed is a Configuration whose hooks refuse all that they are called for, but by one user.
func Closed(except string, dialects ...*apiextensionsv1.CustomResourceDefinition) *registration.ValidatingWebhookConfiguration {
	// Nothing listens there, and the API server's error quotes the path.
	configuration := Configuration("https://127.0.0.1:1/no-replica-of-stockman-has-started-since-its-restore", nil, dialects...)
	for i := range configuration.Webhooks {
		hook := &configuration.Webhooks[i]
		hook.MatchConditions = append(hook.MatchConditions, registration.MatchCondition{Name: "another", Expression: fmt.Sprintf("request.userInfo.username != %q", except)})
	}
	KeepToOwnNamespaces(configuration)
	return configuration
}

// dialectChanges holds for all that can change what the server does for a dialect's object.
// The generation rises with its spec, and with whatever it keeps beside that. An owner
// gives a control plane its cluster's name. Once deletion has begun, only a new maker counts.
var dialectChanges = `request.operation == "CREATE" || (request.operation == "DELETE" ? !has(oldObject.metadata.deletionTimestamp) : ` +
	`object.metadata.generation != oldObject.metadata.generation || !` + byServer + ` && (has(oldObject.metadata.deletionTimestamp) ? ` +
	differs(`annotations[?"`+v1.AnnotationManagedBy+`"]`) + ` : ` + differs("annotations") + ` || ` + differs("labels") + ` || ` + differs("ownerReferences") + `))`

// dialectRules name every version, so that an object is checked in the one that it was written in.
func dialectRules(dialects []*apiextensionsv1.CustomResourceDefinition) (rules []registration.RuleWithOperations) {
	for _, crd := range dialects {
		rule := registration.Rule{APIGroups: []string{crd.Spec.Group}, Resources: []string{crd.Spec.Names.Plural}}
		for _, version := range crd.Spec.Versions {
			rule.APIVersions = append(rule.APIVersions, version.Name)
		}
		rules = append(rules, registration.RuleWithOperations{Rule: rule, Operations: []registration.OperationType{registration.Create, registration.Update, registration.Delete}})
	}
	return rules
}

// differs is true in CEL if an update sets, changes or removes a field of the metadata.
func differs(field string) string {
	return fmt.Sprintf(`object.metadata.?%[1]s != oldObject.metadata.?%[1]s`, field)
}

// gains is true in CEL if an update sets a field of the metadata to something new.
func gains(field string) string {
	return fmt.Sprintf(`has(object.metadata.%[1]s) && (!has(oldObject.metadata.%[1]s) || object.metadata.%[1]s != oldObject.metadata.%[1]s)`, field)
}
