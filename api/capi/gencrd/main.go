// Gencrd writes the definition of Cluster API's Cluster, in three versions, to the file
// that its argument names. controller-gen alone would write every kind of Cluster API's
// packages, with their authors' descriptions.
package main

import (
	"cmp"
	"errors"
	"log"
	"os"
	"slices"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"stockman.dev/stockman/internal/crdgen"
)

type schema = apiextensionsv1.JSONSchemaProps

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gencrd FILE")
	}
	if err := write(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func write(file string) error {
	all, err := crdgen.Generate("stockman.dev/stockman/api/capi/v1alpha3", "sigs.k8s.io/cluster-api/api/core/v1beta1", "sigs.k8s.io/cluster-api/api/core/v1beta2")
	at := slices.IndexFunc(all, func(crd *apiextensionsv1.CustomResourceDefinition) bool { return crd.Spec.Names.Kind == "Cluster" })
	if at < 0 {
		return cmp.Or(err, errors.New("controller-gen made no Cluster"))
	}
	crd := all[at] // its first version is v1alpha3
	ours := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.DeepCopy()
	for i := range crd.Spec.Versions {
		version := &crd.Spec.Versions[i]
		// All three are served for good, so none warns that it will go.
		version.Deprecated, version.DeprecationWarning = false, nil
		describe(version.Schema.OpenAPIV3Schema, *ours, "")
		for j := range version.AdditionalPrinterColumns {
			version.AdditionalPrinterColumns[j].Description = ""
		}
	}
	return crdgen.Save(file, "api/capi/gencrd", crd)
}

// later describes the fields that v1alpha3 lacks.
var later = map[string]string{
	".spec.availabilityGates":               "More of the Cluster's conditions that Available depends on.",
	".spec.availabilityGates.conditionType": "The condition's type.",
	".spec.availabilityGates.polarity":      "Positive, the default, if the condition must be True. Negative if it must be False.",
	".spec.controlPlaneRef.apiGroup":        "The object's API group, such as rke.cattle.io.",
	".spec.infrastructureRef.apiGroup":      "The object's API group, such as rke.cattle.io.",
	".spec.topology":                        "Refused: ClusterClasses are not served. Set controlPlaneRef and infrastructureRef.",
	".status.controlPlane":                  "Counts of the control plane's machines.",
	".status.workers":                       "Counts of the worker machines.",
	".status.initialization":                "The steps of the first start that are done. None is ever taken back.",
	".status.deprecated":                    "What the older versions show as conditions and as a failure.",
	".status.v1beta2":                       "What v1beta2 shows as conditions and counts.",
	".status.conditions.observedGeneration": "The metadata.generation that the condition describes.",
}

// describe replaces each description in s, which is at path, with that of the same
// field in ours or in later, or with none.
func describe(s *schema, ours schema, path string) {
	s.Description = ours.Description + later[path]
	if inner := element(s); inner != s {
		describe(inner, *element(&ours), path)
		inner.Description = ""
	}
	for name, field := range s.Properties {
		describe(&field, ours.Properties[name], path+"."+name)
		s.Properties[name] = field
	}
}

// element returns the schema of a list's or a map's entries, or else s.
func element(s *schema) *schema {
	switch {
	case s.Items != nil:
		return s.Items.Schema
	case s.AdditionalProperties != nil && s.AdditionalProperties.Schema != nil:
		return s.AdditionalProperties.Schema
	}
	return s
}
