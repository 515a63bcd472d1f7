// Gencrd writes the definitions of Crossplane's kinds into the folder that its argument
// names. A store holds each schema three times in each of two versions, so this takes from
// controller-gen's the inner descriptions, and the fields that only the shared Go types have.
package main

import (
	"errors"
	"log"
	"maps"
	"os"
	"path/filepath"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"stockman.dev/stockman/internal/crdgen"
)

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: gencrd FOLDER")
	}
	if err := generate(os.Args[1]); err != nil {
		log.Fatal(err)
	}
}

func generate(folder string) error {
	all, err := crdgen.Generate("stockman.dev/stockman/api/crossplane/v1")
	for _, crd := range all {
		older := crd.Spec.Versions[0]
		trim(older.Schema.OpenAPIV3Schema, crd.Spec.Names.Kind)
		older.Name, older.Storage = "v1alpha1", false
		crd.Spec.Versions = append(crd.Spec.Versions, older)
		err = errors.Join(err, crdgen.Save(filepath.Join(folder, crd.Spec.Group+"_"+crd.Spec.Names.Plural+".yaml"), "api/crossplane/gencrd", crd))
	}
	return err
}

// trim takes the schema at path, which starts with the kind.
func trim(s *apiextensionsv1.JSONSchemaProps, path string) {
	if strings.Count(path, ".") > 2 {
		s.Description = ""
	}
	if s.Items != nil {
		s = s.Items.Schema
		s.Description = ""
	}
	maps.DeleteFunc(s.Properties, func(name string, _ apiextensionsv1.JSONSchemaProps) bool {
		return strings.HasPrefix(path, "Cluster.status") && strings.HasSuffix(name, "SecretRef") ||
			strings.HasPrefix(path, "Cluster.spec") && strings.HasSuffix(path, ".nodeGroups") && name == "version"
	})
	for name, field := range s.Properties {
		trim(&field, path+"."+name)
		s.Properties[name] = field
	}
}
