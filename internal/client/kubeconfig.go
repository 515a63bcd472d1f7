package client

import (
	"bytes"
	"context"
	"crypto/x509"
	"time"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/protocol"
)

// Kubeconfig returns an administrator's kubeconfig that goes straight to a
// cluster's API, and so works while the server is down. Its key is made here.
func (c *Client) Kubeconfig(ctx context.Context, key Key, life time.Duration) ([]byte, error) {
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return nil, err
	}
	private, privatePEM, err := pki.NewKey()
	if err != nil {
		return nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(private.Public())
	if err != nil {
		return nil, err
	}
	request := protocol.JSON(protocol.CredentialRequest{PublicKey: public, Life: life})
	var credential protocol.Credential
	if err := c.ask(ctx, protocol.RouteCredential, bytes.NewReader(request), about(cluster), &credential); err != nil {
		return nil, err
	}
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{key.Name: {Server: credential.Server, CertificateAuthorityData: credential.CA}},
		AuthInfos:      map[string]*api.AuthInfo{key.Name: {ClientCertificateData: credential.Cert, ClientKeyData: privatePEM}},
		Contexts:       map[string]*api.Context{key.Name: {Cluster: key.Name, AuthInfo: key.Name}},
		CurrentContext: key.Name,
	})
}

// OwnKubeconfig returns a self-contained kubeconfig for Stockman's own API.
func (c *Client) OwnKubeconfig() ([]byte, error) {
	config, err := clientcmd.LoadFromFile(c.dir.Kubeconfig())
	if err != nil {
		return nil, err
	}
	if err := api.FlattenConfig(config); err != nil {
		return nil, err
	}
	return clientcmd.Write(*config)
}
