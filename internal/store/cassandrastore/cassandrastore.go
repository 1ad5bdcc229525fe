// Package cassandrastore is the store of a cluster. Plain rows carry their stamp as Cassandra's
// write time. Guarded partitions have a table of their own, written only by lightweight transactions.
package cassandrastore

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/gocql/gocql"
	"golang.org/x/sync/singleflight"

	"byline/internal/model"
	"byline/internal/store"
	"byline/migrations"
)

const (
	reconnectInterval = time.Second      // the driver's default leaves a restarted node unused for a minute
	schemaTimeout     = 60 * time.Second // a schema change flushes tables, which is slow on a busy node
	schemaAttempts    = 5                // nodes that start at once can trip over each other's changes
	queryRetries      = 2                // reaches each of three replicas
)

// Config says how to reach Cassandra. Only Hosts is required.
type Config struct {
	Hosts      []string // host or host:port
	Keyspace   string   // default: byline
	Datacenter string   // default: that of the hosts. All Byline nodes must use the same one.
	Replicas   int      // for a new keyspace; default: one on each node, up to three
	Username   string
	Password   string
	TLS        *tls.Config // nil: plain text
	Logger     *slog.Logger
}

// Store implements store.Store in one keyspace.
type Store struct {
	session *gocql.Session
	loads   singleflight.Group
	turns   [turnStripes]chan struct{}
}

var _ store.Store = (*Store)(nil)

// Open connects, and creates the keyspace and tables if they are missing.
func Open(ctx context.Context, config Config) (*Store, error) {
	config.Keyspace = cmp.Or(config.Keyspace, "byline")
	config.Logger = cmp.Or(config.Logger, slog.Default())
	datacenter, err := migrate(ctx, config)
	if err != nil {
		return nil, classify(ctx, err)
	}
	cluster := config.cluster()
	cluster.Keyspace = config.Keyspace
	cluster.HostFilter = gocql.DataCentreHostFilter(datacenter)
	cluster.PoolConfig.HostSelectionPolicy = gocql.TokenAwareHostPolicy(gocql.DCAwareRoundRobinPolicy(datacenter))
	s := &Store{}
	if s.session, err = cluster.CreateSession(); err != nil {
		return nil, classify(ctx, err)
	}
	for i := range s.turns {
		s.turns[i] = make(chan struct{}, 1)
	}
	s.warnIfVolatile(ctx, config, datacenter)
	return s, nil
}

// Close drops the connections.
func (s *Store) Close() error {
	s.session.Close()
	return nil
}

func (c Config) cluster() *gocql.ClusterConfig {
	cluster := gocql.NewCluster(c.Hosts...)
	cluster.ProtoVersion = 4
	cluster.Consistency = gocql.LocalQuorum
	cluster.SerialConsistency = gocql.LocalSerial
	cluster.ReconnectInterval = reconnectInterval
	cluster.Logger = slog.NewLogLogger(c.Logger.Handler(), slog.LevelWarn)
	if c.Username != "" {
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: c.Username, Password: c.Password}
	}
	if c.TLS != nil {
		cluster.SslOpts = &gocql.SslOptions{Config: c.TLS}
	}
	return cluster
}

// migrate has its own session, because the store's cannot start before its keyspace exists.
func migrate(ctx context.Context, config Config) (datacenter string, err error) {
	cluster := config.cluster()
	cluster.Timeout, cluster.NumConns = schemaTimeout, 1
	cluster.DisableInitialHostLookup = true // the given hosts tell the datacenter, not any node of the ring
	session, err := cluster.CreateSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	if err := session.Query(`SELECT data_center FROM system.local`).WithContext(ctx).Scan(&datacenter); err != nil {
		return "", err
	}
	keyspace := migrations.Keyspace{Name: config.Keyspace, Datacenter: cmp.Or(config.Datacenter, datacenter), Replicas: config.Replicas}
	for attempt := 1; ; attempt++ {
		err := migrations.Cassandra(ctx, session, keyspace)
		if err == nil || attempt == schemaAttempts || model.CodeOf(err) == model.Invalid || ctx.Err() != nil {
			return keyspace.Datacenter, err
		}
		time.Sleep(reconnectInterval)
	}
}

// warnIfVolatile tells the operator when one machine's power cut can lose acknowledged writes.
// A role that may not read the settings gets no warning.
func (s *Store) warnIfVolatile(ctx context.Context, config Config, datacenter string) {
	var sync string
	var replication map[string]string
	err := errors.Join(
		s.query(ctx, `SELECT value FROM system_views.settings WHERE name = 'commitlog_sync'`).Scan(&sync),
		s.query(ctx, `SELECT replication FROM system_schema.keyspaces WHERE keyspace_name = ?`, config.Keyspace).Scan(&replication))
	if err == nil && sync == "periodic" && cmp.Or(replication[datacenter], replication["replication_factor"]) == "1" {
		config.Logger.Warn("Cassandra keeps one copy and acknowledges before it syncs, so a power cut can lose events: "+
			"set commitlog_sync to batch or group, or keep three replicas", "keyspace", config.Keyspace)
	}
}

// query prepares a statement that is safe to repeat.
func (s *Store) query(ctx context.Context, statement string, values ...any) *gocql.Query {
	return s.session.Query(statement, values...).WithContext(ctx).RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: queryRetries})
}

// classify marks every failure as worth a retry, unless Cassandra refused the request itself.
func classify(ctx context.Context, err error) error {
	if err == nil || model.CodeOf(err) != model.Internal {
		return err
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if refusal, ok := errors.AsType[gocql.RequestError](err); ok {
		switch refusal.Code() {
		case gocql.ErrCodeSyntax, gocql.ErrCodeUnauthorized, gocql.ErrCodeInvalid, gocql.ErrCodeConfig, gocql.ErrCodeCredentials:
			return fmt.Errorf("refused by Cassandra: %w", err)
		}
	}
	return model.Errorf(model.Unavailable, "Cassandra is unavailable: %w", err)
}
