package exporter

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"path"
	"strings"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"
)

// S3 says how to reach an S3-compatible service.
type S3 struct {
	Endpoint     string `env:"BYLINE_S3_ENDPOINT,AWS_ENDPOINT_URL" default:"https://s3.amazonaws.com" placeholder:"URL" help:"The service. Default: Amazon's."`
	Region       string `env:"BYLINE_S3_REGION,AWS_REGION" help:"The bucket's region. Default: the service is asked."`
	AccessKey    string `env:"BYLINE_S3_ACCESS_KEY,AWS_ACCESS_KEY_ID" placeholder:"ID" help:"The access key's id."`
	SecretKey    string `env:"BYLINE_S3_SECRET_KEY,AWS_SECRET_ACCESS_KEY" placeholder:"SECRET" help:"Its secret."`
	SessionToken string `env:"BYLINE_S3_SESSION_TOKEN,AWS_SESSION_TOKEN" placeholder:"TOKEN" help:"For temporary credentials."`
}

// Open returns the destination at a place: s3://BUCKET/PREFIX, or else a folder.
func Open(place string, service S3) (Destination, error) {
	scheme, rest, isURL := strings.Cut(place, "://")
	switch {
	case !isURL:
		return Folder(place), nil
	case scheme != "s3":
		return nil, fmt.Errorf("%q is neither a folder nor s3://BUCKET/PREFIX", place)
	case service.AccessKey == "" || service.SecretKey == "":
		return nil, errors.New("a bucket needs credentials: set BYLINE_S3_ACCESS_KEY and BYLINE_S3_SECRET_KEY")
	}
	endpoint, err := url.Parse(service.Endpoint)
	if err != nil || endpoint.Scheme != "http" && endpoint.Scheme != "https" || strings.Trim(endpoint.Path, "/") != "" {
		return nil, fmt.Errorf("--s3-endpoint %q is not a URL such as https://storage.example:9000", service.Endpoint)
	}
	b := new(bucket)
	b.name, b.prefix, _ = strings.Cut(rest, "/")
	b.client, err = minio.New(endpoint.Host, &minio.Options{
		Creds:  credentials.NewStaticV4(service.AccessKey, service.SecretKey, service.SessionToken),
		Secure: endpoint.Scheme == "https", Region: service.Region,
	})
	return b, err
}

type bucket struct {
	client       *minio.Client
	name, prefix string
}

func (b *bucket) Put(ctx context.Context, name string, content io.Reader, size int64) error {
	_, err := b.client.PutObject(ctx, b.name, path.Join(b.prefix, name), content, size, minio.PutObjectOptions{})
	return err
}

func (b *bucket) Get(ctx context.Context, name string) ([]byte, error) {
	object, err := b.client.GetObject(ctx, b.name, path.Join(b.prefix, name), minio.GetObjectOptions{})
	if err != nil {
		return nil, err
	}
	defer object.Close()
	content, err := io.ReadAll(object)
	if minio.ToErrorResponse(err).Code == minio.NoSuchKey {
		err = fs.ErrNotExist
	}
	return content, err
}

func (b *bucket) Remove(ctx context.Context, name string) error {
	return b.client.RemoveObject(ctx, b.name, path.Join(b.prefix, name), minio.RemoveObjectOptions{})
}
