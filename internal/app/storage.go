package app

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	"byline/internal/eventlog/kafkalog"
	"byline/internal/eventlog/pebblelog"
	"byline/internal/model"
	"byline/internal/store"
	"byline/internal/store/cassandrastore"
	"byline/internal/store/pebblestore"
	"byline/internal/tlsconfig"
)

// StorageConfig says where the log, the archive and the catalog are.
type StorageConfig struct {
	Kafka               []string      `group:"Kafka" placeholder:"BROKERS" help:"Keep the log on Kafka, at these host:port pairs. Default: in the data directory."`
	KafkaPrefix         string        `group:"Kafka" help:"Begins the names of topics and groups. Default: byline, followed by --prefix."`
	KafkaPartitions     int32         `group:"Kafka" default:"12" help:"Of each new topic: the most workers that can share the sites."`
	KafkaReplicas       int16         `group:"Kafka" help:"Of each new topic. Default: one on each broker, up to three."`
	KafkaRetention      time.Duration `group:"Kafka" default:"168h" help:"Of each new topic: how long workers may be away."`
	KafkaSessionTimeout time.Duration `group:"Kafka" default:"10s" help:"How long a silent worker keeps its sites."`
	KafkaAcceptLoss     bool          `group:"Kafka" help:"Go on although records expired before they were read."`
	KafkaRequireKeys    bool          `group:"Kafka" help:"Take a message of the public topic only with a write key for its site, in the header byline-key."`
	KafkaCleanedTopic   string        `group:"Kafka" placeholder:"TOPIC" help:"Also write each archived event to this topic."`
	KafkaMechanism      string        `group:"Kafka" help:"How the password is proven: PLAIN (the default), SCRAM-SHA-256 or SCRAM-SHA-512."`
	KafkaLogin          Login         `group:"Kafka" embed:"" prefix:"kafka-"`

	Cassandra           []string `group:"Cassandra" placeholder:"HOSTS" help:"Keep the archive and the catalog on Cassandra. Default: in the data directory."`
	CassandraKeyspace   string   `group:"Cassandra" help:"The keyspace. Default: byline, followed by --prefix."`
	CassandraDatacenter string   `group:"Cassandra" help:"The one datacenter that every node uses. Default: that of the hosts."`
	CassandraReplicas   int      `group:"Cassandra" help:"Of a new keyspace. Default: one on each node, up to three."`
	CassandraLogin      Login    `group:"Cassandra" embed:"" prefix:"cassandra-"`
}

// Login says how to secure a connection to a server.
type Login struct {
	Username string `help:"The user to connect as."`
	Password string `help:"That user's password."`
	TLS      bool   `name:"tls" help:"Connect with TLS. A CA or a certificate implies it."`
	CA       string `name:"ca" placeholder:"FILE" help:"The authorities to trust, as PEM. Default: the system's."`
	Cert     string `placeholder:"FILE" help:"A client certificate, as PEM."`
	Key      string `placeholder:"FILE" help:"That certificate's key."`
}

// tlsConfig returns nil for plain text.
func (l Login) tlsConfig() (*tls.Config, error) {
	if !l.TLS && l.CA+l.Cert+l.Key == "" {
		return nil, nil
	}
	return tlsconfig.Load(l.CA, l.Cert, l.Key)
}

func (a *App) openStorage(ctx context.Context) error {
	whole := a.Has(CollectorRole) && a.Has(WorkerRole) && a.Has(APIRole)
	switch {
	case !whole && (len(a.Kafka) == 0 || len(a.Cassandra) == 0 || len(a.Search) == 0):
		return model.Errorf(model.Invalid, "nodes that divide --roles must share everything: give --kafka, --cassandra and --search")
	case len(a.Kafka) == 0 && a.KafkaCleanedTopic != "":
		return model.Errorf(model.Invalid, "--kafka-cleaned-topic needs --kafka")
	case a.KafkaPartitions < 1 || a.KafkaRetention < time.Minute || a.KafkaSessionTimeout < time.Second || a.KafkaReplicas < 0 || a.CassandraReplicas < 0:
		return model.Errorf(model.Invalid, "give at least 1 for --kafka-partitions and replicas, 1m for --kafka-retention and 1s for --kafka-session-timeout")
	}
	if err := a.openStore(ctx); err != nil {
		return err
	}
	return a.openLog(ctx)
}

// sharedName follows the indices' prefix, so that one flag keeps installations apart on every server.
func (c Config) sharedName() string {
	return strings.TrimRight("byline_"+strings.ReplaceAll(c.Prefix, "-", "_"), "_")
}

func (a *App) openStore(ctx context.Context) (err error) {
	if len(a.Cassandra) == 0 {
		embedded, err := pebblestore.Open(filepath.Join(a.Data, "store"), pebblestore.Options{FS: a.FS, Logger: a.Logger})
		if err == nil {
			a.Store = embedded
			a.onClose(embedded.Close)
		}
		return err
	}
	config := cassandrastore.Config{
		Hosts: a.Cassandra, Keyspace: cmp.Or(a.CassandraKeyspace, a.sharedName()), Datacenter: a.CassandraDatacenter, Replicas: a.CassandraReplicas,
		Username: a.CassandraLogin.Username, Password: a.CassandraLogin.Password, Logger: a.Logger,
	}
	if config.TLS, err = a.CassandraLogin.tlsConfig(); err != nil {
		return err
	}
	shared, err := cassandrastore.Open(ctx, config)
	if err != nil {
		return fmt.Errorf("check --cassandra and its other flags: %w", err)
	}
	a.Store = shared
	a.onClose(shared.Close)
	return nil
}

func (a *App) openLog(ctx context.Context) (err error) {
	if len(a.Kafka) == 0 {
		embedded, err := pebblelog.Open(filepath.Join(a.Data, "log"), pebblelog.Options{FS: a.FS, Logger: a.Logger})
		if err == nil {
			a.Log = embedded
			a.onClose(embedded.Close)
		}
		return err
	}
	config := kafkalog.Config{
		Brokers: a.Kafka, Prefix: cmp.Or(a.KafkaPrefix, a.sharedName()), CleanedTopic: a.KafkaCleanedTopic,
		Partitions: a.KafkaPartitions, Replicas: a.KafkaReplicas, Retention: a.KafkaRetention,
		SessionTimeout: a.KafkaSessionTimeout, AcceptLoss: a.KafkaAcceptLoss,
		Mechanism: a.KafkaMechanism, Username: a.KafkaLogin.Username, Password: a.KafkaLogin.Password, Logger: a.Logger,
	}
	if config.TLS, err = a.KafkaLogin.tlsConfig(); err != nil {
		return err
	}
	if config.Installation, err = storeID(ctx, a.Store); err != nil {
		return err
	}
	shared, err := kafkalog.Open(ctx, config)
	if err != nil {
		return fmt.Errorf("check --kafka and its other flags: %w", err)
	}
	a.Log = shared
	a.onClose(shared.Close)
	return nil
}

// storeID returns a store's random name, which the first node to ask gives it.
func storeID(ctx context.Context, s store.Store) (string, error) {
	const partition, key = "installation", "id"
	for {
		version, values, err := s.Load(ctx, partition, key)
		if err != nil {
			return "", err
		}
		if values[0] != nil {
			return string(values[0]), nil
		}
		err = s.Swap(ctx, partition, version, map[string][]byte{key: []byte(model.NewID())})
		if err != nil && !errors.Is(err, store.ErrConflict) && model.CodeOf(err) != model.Unavailable { // the next Load settles it
			return "", err
		}
	}
}
