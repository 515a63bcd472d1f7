// Package eks runs clusters in Amazon's Elastic Kubernetes Service.
package eks

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/service/ec2"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/sts"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/cloud"
	"stockman.dev/stockman/internal/optional"
)

// The keys of the credentials' Secret. The last is only for temporary credentials.
const (
	AccessKey    = "accessKey"
	SecretKey    = "secretKey"
	SessionToken = "sessionToken"
)

type driver struct {
	account cloud.Account
	// keys are the Secret's, or nil for the server's own identity.
	keys aws.CredentialsProvider

	mu sync.Mutex
	// signers are by region, since each has its own STS.
	signers map[string]aws.CredentialsProvider
}

// Open returns the driver for an AWS account.
func Open(account cloud.Account) (cloud.Driver, error) {
	d := &driver{account: account, signers: map[string]aws.CredentialsProvider{}}
	if account.ServerIdentity {
		return d, nil
	}
	value := func(key string) string { return strings.TrimSpace(string(account.Secret[key])) }
	for _, key := range []string{AccessKey, SecretKey} {
		if value(key) == "" {
			return nil, cloud.NoCredentials.Mark(fmt.Errorf("the Secret has no %s; give it an AWS access key's ID as %s, and its secret as %s", key, AccessKey, SecretKey))
		}
	}
	// An HTTP client quotes a header that it cannot send.
	for _, key := range []string{AccessKey, SecretKey, SessionToken} {
		if strings.ContainsFunc(value(key), func(r rune) bool { return r <= ' ' || r > '~' }) {
			return nil, cloud.NoCredentials.Mark(fmt.Errorf("the Secret's %s holds a space or another character that no AWS key has; copy it again", key))
		}
	}
	d.keys = credentials.NewStaticCredentialsProvider(value(AccessKey), value(SecretKey), value(SessionToken))
	return d, nil
}

func (d *driver) signer(ctx context.Context, region string) (aws.CredentialsProvider, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if signer := d.signers[region]; signer != nil {
		return signer, nil
	}
	signer := d.keys
	if signer == nil {
		own, err := config.LoadDefaultConfig(ctx, config.WithRegion(region), config.WithHTTPClient(d.account.HTTP))
		if err != nil {
			return nil, cloud.NoCredentials.Mark(fmt.Errorf("read the server's own AWS settings: %w", err))
		}
		signer = own.Credentials
	}
	if role := d.account.Role; role != nil {
		client := sts.New(sts.Options{Region: region, Credentials: signer, HTTPClient: d.account.HTTP})
		assumed := stscreds.NewAssumeRoleProvider(client, role.ID, func(o *stscreds.AssumeRoleOptions) {
			o.RoleSessionName, o.ExternalID, o.Duration = "stockman", optional.Of(d.account.ExternalID), time.Hour
		})
		signer = aws.NewCredentialsCache(assumed, func(o *aws.CredentialsCacheOptions) { o.ExpiryWindow = 5 * time.Minute })
	}
	d.signers[region] = signer
	return signer, nil
}

// A session is the clients for one Target. Neither it nor a client may be put in an interface,
// as the SDK's paginators would: the linker would then keep every operation of EC2.
type session struct {
	cloud.Target
	spec   *v1.EKS
	signer aws.CredentialsProvider
	// token is the idempotency token of the Change that is being made.
	token *string

	eks *eks.Client
	ec2 *ec2.Client
	iam *iam.Client
	sts *sts.Client
}

// connect makes clients from options, since those made from a configuration read the environment.
func (d *driver) connect(ctx context.Context, t cloud.Target) (*session, error) {
	region, client := t.Spec.EKS.Location, d.account.HTTP
	signer, err := d.signer(ctx, region)
	if err != nil {
		return nil, err
	}
	return &session{
		Target: t, spec: t.Spec.EKS, signer: signer,
		eks: eks.New(eks.Options{Region: region, Credentials: signer, HTTPClient: client}),
		ec2: ec2.New(ec2.Options{Region: region, Credentials: signer, HTTPClient: client}),
		iam: iam.New(iam.Options{Region: region, Credentials: signer, HTTPClient: client}),
		sts: sts.New(sts.Options{Region: region, Credentials: signer, HTTPClient: client}),
	}, nil
}

func (s *session) name() *string { return new(s.CloudName()) }

// Make starts one change.
func (*driver) Make(ctx context.Context, change cloud.Change) error {
	if change.Call == nil {
		return cloud.Invalid.Mark(errors.New(change.Refusal))
	}
	return explain(change.Call(ctx))
}

// madeName names something that is made for a Target. It has the ID in it, as roles are shared by all regions.
func madeName(t cloud.Target, part string) string { return "stockman-" + t.ID + "-" + part }

// pages calls get until it gives no token for a next page.
func pages[T any](get func(token *string) (page []T, next *string, err error)) (all []T, _ error) {
	for token := (*string)(nil); ; {
		page, next, err := get(token)
		if err != nil {
			return nil, err
		}
		if all, token = append(all, page...), next; aws.ToString(next) == "" {
			return all, nil
		}
	}
}

// second drops an answer that says nothing of use.
func second[T any](_ T, err error) error { return err }
