// Package capi serves Cluster API's Cluster in three versions: the fates of its fields,
// its checks, and conversion. A Cluster is not translated: internal/controller/capi
// carries it out.
package capi

import (
	_ "embed"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/conversion"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // deprecated upstream, and served here
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	capiv1alpha3 "stockman.dev/stockman/api/capi/v1alpha3"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/fate"
)

var clusterKind = schema.GroupKind{Group: clusterv1.GroupVersion.Group, Kind: "Cluster"}

// Annotations of a Cluster that another provider brings up.
const (
	// AnnotationImport, as "false", keeps it from being imported.
	AnnotationImport = "stockman.dev/import"
	// AnnotationImage is its import's spec.imported.agent.image.
	AnnotationImage = dialect.AnnotationAgentImage
)

//go:embed intro.md
var intro string

// Dialect is Cluster API's.
var Dialect = dialect.Dialect{
	Name:        "capi",
	Intro:       intro,
	AddToScheme: addToScheme,
	Kinds:       []dialect.Kind{kind(v1alpha3), kind(v1beta1), kind(stored)},
}

func kind(version string) dialect.Kind {
	k := dialect.Kind{GroupVersionKind: clusterKind.WithVersion(version), Viewable: true, Fates: fates(version), Check: check}
	if version == stored {
		k.Paused = paused
	}
	return k
}

func paused(obj dialect.Object, _ dialect.World) []dialect.Wait {
	c := obj.(*clusterv1.Cluster)
	remedy := "set its spec.paused to false"
	if _, annotated := c.Annotations[clusterv1.PausedAnnotation]; annotated {
		remedy = "remove its annotation " + clusterv1.PausedAnnotation
	} else if c.Spec.Paused == nil || !*c.Spec.Paused {
		return nil
	}
	return []dialect.Wait{{Reason: "Paused", Message: "the Cluster API Cluster " + c.Name + " is paused; " + remedy}}
}

// addToScheme leaves out the module's other kinds, which are not served.
func addToScheme(s *runtime.Scheme) error {
	s.AddKnownTypes(clusterv1.GroupVersion, &clusterv1.Cluster{}, &clusterv1.ClusterList{})
	metav1.AddToGroupVersion(s, clusterv1.GroupVersion)
	s.AddKnownTypes(clusterv1beta1.GroupVersion, &clusterv1beta1.Cluster{}, &clusterv1beta1.ClusterList{})
	metav1.AddToGroupVersion(s, clusterv1beta1.GroupVersion)
	return errors.Join(
		capiv1alpha3.AddToScheme(s),
		s.AddConversionFunc((*capiv1alpha3.Cluster)(nil), (*clusterv1.Cluster)(nil), toStored),
		s.AddConversionFunc((*clusterv1beta1.Cluster)(nil), (*clusterv1.Cluster)(nil), toStored))
}

func toStored(in, out any, _ conversion.Scope) error {
	cluster, err := Stored(in.(dialect.Object))
	if err == nil {
		*out.(*clusterv1.Cluster) = *cluster
	}
	return err
}

func fates(version string) fate.Table {
	honoured := func(path, note string, keys ...string) fate.Row {
		return fate.Row{Path: "spec." + path, Fate: fate.Honoured, Note: note, Keys: keys}
	}
	table := fate.Table{
		honoured("paused", "No work on the Cluster or on the objects that it names, deletion included"),
		honoured("clusterNetwork.apiServerPort", "The API servers' port, read by the control plane's provider"),
		honoured("clusterNetwork.pods.cidrBlocks", "The pods' ranges, read by the control plane's provider"),
		honoured("clusterNetwork.services.cidrBlocks", "The Services' ranges, read by the control plane's provider"),
		honoured("clusterNetwork.serviceDomain", "The cluster's DNS domain, read by the control plane's provider"),
		honoured("controlPlaneEndpoint", "Where clients reach the API server. Left out, it is filled in from the providers' objects", "host", "port"),
	}
	for _, ref := range []struct{ key, what string }{{"controlPlaneRef", "runs the control plane"}, {"infrastructureRef", "provides the infrastructure"}} {
		table = append(table,
			honoured(ref.key+".kind", "The kind of the object that "+ref.what),
			honoured(ref.key+".name", "That object's name"))
		if version == stored {
			table = append(table, honoured(ref.key+".apiGroup", "That object's API group"))
			continue
		}
		table = append(table,
			honoured(ref.key+".apiVersion", "That object's API group and version"),
			honoured(ref.key+".namespace", "That object's namespace, which must be the Cluster's"),
			honoured(ref.key+".uid", "That object's UID: one of the same name with another is not used"),
			fate.Row{Path: "spec." + ref.key + ".fieldPath", Fate: fate.NoEffect, Note: "a Cluster refers to a whole object; remove it"},
			fate.Row{Path: "spec." + ref.key + ".resourceVersion", Fate: fate.NoEffect, Note: "the object is always read as it is now; remove it"})
	}
	if version == v1alpha3 {
		return table
	}
	return append(table,
		honoured("availabilityGates[]", "More conditions that `Available` depends on", "conditionType", "polarity"),
		fate.Row{Path: "spec.topology", Fate: fate.Refused, Note: noTopology})
}

const noTopology = "ClusterClasses are not served, so nothing would make the cluster's parts; set controlPlaneRef and infrastructureRef, or install Cluster API itself"
