package hosted

import (
	"bytes"
	"maps"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	xpv1 "stockman.dev/stockman/api/crossplane/v1"
	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/dialect"
	"stockman.dev/stockman/internal/dialect/crossplane/block"
	"stockman.dev/stockman/internal/dialect/fate"
)

// AnnotationCredential holds a credential's ID. On a native Cluster it says where the keys came
// from. On a Crossplane Cluster it must repeat an ID that is kept in a Secret.
const AnnotationCredential = "stockman.dev/cloud-credential"

type secretData = map[string][]byte

// A scheme is how Rancher keeps one driver's credential.
type scheme struct {
	driver string
	// needed and optional give the native Secret's key for each of Rancher's.
	needed, optional map[string]string
}

const googleKey = "key.json"

var (
	amazon = scheme{driver: "amazonec2", needed: map[string]string{"accessKey": "accessKey", "secretKey": "secretKey"}}
	google = scheme{driver: "google", needed: map[string]string{"authEncodedJson": googleKey}}
	s3     = scheme{driver: "s3"}
	azure  = scheme{
		driver:   "azure",
		needed:   map[string]string{"subscriptionId": "subscriptionID", "clientId": "clientID", "clientSecret": "clientSecret"},
		optional: map[string]string{"tenantId": "tenantID", "environment": "environment"},
	}
)

func (s scheme) key(name string) string { return s.driver + "credentialConfig-" + name }

// note records that a field names a Secret, so that admission holds its writer to that. It
// reports whether the names can be a Secret's.
func (r *reader) note(at path, namespace, name string) bool {
	if namespace != r.namespace && len(validation.IsDNS1123Label(namespace)) > 0 || len(validation.IsDNS1123Subdomain(name)) > 0 {
		r.refuse(at, "does not name a Secret; use lower-case letters, digits, '-' and '.' in its name")
		return false
	}
	r.Reads = append(r.Reads, dialect.Read{Field: string(at), Resource: "secrets", Namespace: namespace, Name: name})
	return true
}

// secret returns what a Secret holds, or nil if it is refused or waited for.
func (r *reader) secret(at path, namespace, name string) secretData {
	if !r.note(at, namespace, name) {
		return nil
	}
	found := dialect.Get[corev1.Secret](r.world, namespace, name)
	if found == nil {
		r.waitf("SecretNotFound", "%s names the Secret %s/%s, which does not exist; create it, or the CloudCredential that makes it", at, namespace, name)
		return nil
	}
	data := secretData{}
	maps.Copy(data, found.Data)
	for key, text := range found.StringData { // a file's may have these
		data[key] = []byte(text)
	}
	return data
}

// referenced returns what a reference of Crossplane's leads to, or nil. ref may be nil.
func (r *reader) referenced(at path, ref *xpv1.SecretKeyRef) []byte {
	if ref == nil {
		return nil
	}
	data := r.secret(at, r.namespace, ref.Name)
	if _, has := data[ref.Key]; data != nil && !has {
		r.waitf("KeyNotFound", "the Secret %s/%s has no key %q, which %s names; add it", r.namespace, ref.Name, ref.Key, at)
	}
	return data[ref.Key]
}

// required is referenced for what can be neither omitted nor empty.
func (r *reader) required(at path, ref *xpv1.SecretKeyRef) []byte {
	if ref == nil {
		r.refuse(at, "is missing; give the name of a Secret and one of its keys")
		return nil
	}
	findings := len(r.Waits) + len(r.Errors)
	text := r.referenced(at, ref)
	if len(bytes.TrimSpace(text)) == 0 && len(r.Waits)+len(r.Errors) == findings {
		r.waitf("KeyNotFound", "the key %q of the Secret %s/%s is empty; fill it in", ref.Key, r.namespace, ref.Name)
	}
	return text
}

// locate splits NAMESPACE:NAME. NAME alone is in the object's own namespace.
func (r *reader) locate(id string) (namespace, name string) {
	if namespace, name, qualified := strings.Cut(id, ":"); qualified {
		return namespace, name
	}
	return r.namespace, id
}

// credential copies the keys of the Secret that an ID names, whether they are Rancher's or native.
func (t *translation) credential(at path, id string, s scheme) v1.CloudCredentials {
	if t.need(at, id, "a CloudCredential's external name, or a Secret's as NAMESPACE:NAME") == "" {
		return t.keep(at, nil)
	}
	namespace, name := t.locate(id)
	data := t.secret(at, namespace, name)
	metav1.SetMetaDataAnnotation(&t.cluster.ObjectMeta, AnnotationCredential, namespace+":"+name)
	native := secretData{}
	for _, keys := range []map[string]string{s.needed, s.optional} {
		for theirs, ours := range keys {
			for _, key := range []string{ours, s.key(theirs)} {
				if len(data[key]) > 0 {
					native[ours] = data[key]
				}
			}
		}
	}
	for _, theirs := range sortedKeys(s.needed) {
		if data != nil && native[s.needed[theirs]] == nil {
			t.waitf("KeyNotFound", "the Secret %s/%s has no key %s, which %s needs; add it, or name a credential for this cloud", namespace, name, s.key(theirs), at)
			return t.keep(at, nil)
		}
	}
	return t.keep(at, native)
}

// googleCredential takes a key file, or an ID as Terraform does. Admission never sees a Secret
// change, so an ID in one is followed only if the object, whose writer is checked, repeats it.
func (t *translation) googleCredential(at path, ref *xpv1.SecretKeyRef) v1.CloudCredentials {
	held := bytes.TrimSpace(t.required(at, ref))
	pin, pinned := annotation(AnnotationCredential), t.in.Annotations[AnnotationCredential]
	namespace, name := t.locate(pinned)
	switch heldNamespace, heldName := t.locate(string(held)); {
	case pinned != "" && !t.note(pin, namespace, name), len(held) == 0:
	case held[0] == '{':
		return t.keep(at, secretData{googleKey: held})
	case pinned != "" && heldNamespace == namespace && heldName == name:
		return t.credential(pin, pinned, google)
	default:
		t.waitf("NotAuthorized", "the key %q of the Secret %s/%s holds neither a key file nor the credential's ID that the annotation %s gives; put the key file there, or the same ID in both",
			ref.Key, t.namespace, ref.Name, AnnotationCredential)
	}
	return t.keep(at, nil)
}

// Credentials are the blocks of a CloudCredential.
var Credentials = block.Credentials{Fates: credentialFates(), Translate: translateCredential}

func credentialFates() (table fate.Table) {
	honour := func(s scheme, keys ...string) {
		for _, key := range keys {
			name := strings.NewReplacer("SecretRef", "", "Ca", "CA", "Ssl", "SSL").Replace(key)
			table = append(table, fate.Row{Path: s.driver + "CredentialConfig[]." + key, Fate: fate.Honoured, Note: "The Secret's key `" + s.key(name) + "`"})
		}
	}
	honour(amazon, "accessKeySecretRef", "secretKeySecretRef")
	honour(azure, "subscriptionIdSecretRef", "clientIdSecretRef", "clientSecretSecretRef", "tenantId", "environment")
	honour(google, "authEncodedJsonSecretRef")
	honour(s3, "accessKeySecretRef", "secretKeySecretRef", "defaultBucket", "defaultEndpoint", "defaultEndpointCaSecretRef", "defaultFolder", "defaultRegion", "defaultSkipSslVerify")
	table = append(table, fate.Row{Path: "amazonec2CredentialConfig[].defaultRegion", Fate: fate.NoEffect, Note: "it only fills in Rancher's forms; give each cluster's region in its eksConfigV2"})
	for _, driver := range []string{"digitalocean", "harvester", "linode", "openstack", "vsphere"} {
		table = append(table, fate.Row{Path: driver + "CredentialConfig", Fate: fate.NoEffect, Note: "it is for a node driver, and there are none; remove this object, and reach the machines by SSH"})
	}
	return table
}

func translateCredential(namespace string, p *xpv1.CredentialParameters, w dialect.World) (map[string][]byte, dialect.Translation) {
	r, data := &reader{namespace: namespace, world: w}, secretData{}
	var s scheme
	at := func(key string) path { return path(block.Path).to(s.driver + "CredentialConfig").item(0).to(key) }
	put := func(name, text string) {
		if text != "" {
			data[s.key(name)] = []byte(text)
		}
	}
	need := func(name string, ref *xpv1.SecretKeyRef) { put(name, string(r.required(at(name+"SecretRef"), ref))) }
	switch {
	case len(p.Amazonec2CredentialConfig) > 0:
		s = amazon
		need("accessKey", p.Amazonec2CredentialConfig[0].AccessKeySecretRef)
		need("secretKey", p.Amazonec2CredentialConfig[0].SecretKeySecretRef)
	case len(p.AzureCredentialConfig) > 0:
		c := p.AzureCredentialConfig[0]
		s = azure
		need("subscriptionId", c.SubscriptionIDSecretRef)
		need("clientId", c.ClientIDSecretRef)
		need("clientSecret", c.ClientSecretSecretRef)
		put("tenantId", c.TenantID)
		put("environment", r.choice(at("environment"), c.Environment, "AzurePublicCloud", "AzureUSGovernmentCloud", "AzureChinaCloud"))
	case len(p.GoogleCredentialConfig) > 0:
		s = google
		need("authEncodedJson", p.GoogleCredentialConfig[0].AuthEncodedJSONSecretRef)
	case len(p.S3CredentialConfig) > 0:
		c := p.S3CredentialConfig[0]
		s = s3
		need("accessKey", c.AccessKeySecretRef)
		need("secretKey", c.SecretKeySecretRef)
		put("defaultBucket", c.DefaultBucket)
		put("defaultEndpoint", c.DefaultEndpoint)
		put("defaultEndpointCA", string(r.referenced(at("defaultEndpointCaSecretRef"), c.DefaultEndpointCASecretRef)))
		put("defaultFolder", c.DefaultFolder)
		put("defaultRegion", c.DefaultRegion)
		put("defaultSkipSSLVerify", strconv.FormatBool(ptr.Deref(c.DefaultSkipSSLVerify, false)))
	}
	return data, r.Translation
}
