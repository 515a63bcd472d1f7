//go:build linux

package store

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/home"
)

// Existing returns the config of the cluster that --store-kubeconfig names. It sends nothing.
func Existing(kubeconfig string) (config *rest.Config, err error) {
	if kubeconfig == home.InCluster {
		config, err = rest.InClusterConfig()
	} else {
		config, err = clientcmd.BuildConfigFromFlags("", kubeconfig)
	}
	if err != nil {
		return nil, fmt.Errorf("--store-kubeconfig %s: %w", kubeconfig, err)
	}
	config.QPS = -1 // the API server's own fairness does this better
	return config, nil
}

// Enter makes the system namespace in an existing cluster, unless it is there, and returns
// the name that the cluster knows the caller by.
func Enter(ctx context.Context, c client.Client) (user string, err error) {
	var review authenticationv1.SelfSubjectReview
	if err := c.Create(ctx, &review); err != nil {
		return "", err
	}
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.SystemNamespace}}
	if err = c.Get(ctx, client.ObjectKeyFromObject(system), system); apierrors.IsNotFound(err) {
		err = client.IgnoreAlreadyExists(c.Create(ctx, system))
	}
	return review.Status.UserInfo.Username, err
}

// InstallBeside is Install for an existing cluster. There a bare "clusters" keeps its meaning.
func InstallBeside(ctx context.Context, c client.Client, dialects ...*Dialect) error {
	system := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: v1.SystemNamespace, Labels: map[string]string{v1.LabelInUse: "true"}}}
	return install(ctx, c, append(roles(dialects), system))
}
