package migrations

import (
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/gocql/gocql"

	"byline/internal/model"
)

//go:embed store_v1.cql
var storeSchema string

// defaultReplicas lets a majority go on while one server is down.
const defaultReplicas = 3

// Keyspace says where the store lives in Cassandra.
type Keyspace struct {
	Name       string
	Datacenter string
	Replicas   int // 0: one on each node of the datacenter, up to three
}

// Cassandra creates the keyspace and tables that are missing. It changes none that exist, and then
// needs no right to create. When several nodes race, one may get an error that a retry cures.
func Cassandra(ctx context.Context, session *gocql.Session, keyspace Keyspace) error {
	if !regexp.MustCompile(`^[a-z][a-z0-9_]{0,47}$`).MatchString(keyspace.Name) {
		return model.Errorf(model.Invalid, "the keyspace %q must be a lower-case letter, then up to 47 letters, digits or underscores", keyspace.Name)
	}
	tables := []string{"plain_v1", "guarded_v1"}
	var keyspaces, present int
	if err := session.Query(`SELECT count(*) FROM system_schema.keyspaces WHERE keyspace_name = ?`, keyspace.Name).
		WithContext(ctx).Scan(&keyspaces); err != nil {
		return err
	}
	err := session.Query(`SELECT count(*) FROM system_schema.tables WHERE keyspace_name = ? AND table_name IN ?`, keyspace.Name, tables).
		WithContext(ctx).Scan(&present)
	if err != nil {
		return err
	}
	if present == len(tables) {
		_ = session.AwaitSchemaAgreement(ctx) // another node may just have made them; a node that is down must not stop this one
		return nil
	}

	nodes, err := cassandraNodes(ctx, session, keyspace.Datacenter)
	if err != nil {
		return err
	}
	blanks := []string{
		"{keyspace}", keyspace.Name,
		"{datacenter}", strings.ReplaceAll(keyspace.Datacenter, "'", "''"),
		"{replicas}", strconv.Itoa(cmp.Or(keyspace.Replicas, min(nodes, defaultReplicas))),
	}
	for _, table := range tables {
		sum := sha256.Sum256([]byte(keyspace.Name + "." + table))
		blanks = append(blanks, "{"+table+"}", gocql.UUID(sum[:16]).String())
	}
	// The first statement is skipped for an operator who made the keyspace, and granted only that.
	for _, statement := range strings.Split(storeSchema, ";")[keyspaces:] {
		if err := session.Query(strings.NewReplacer(blanks...).Replace(withoutCQLComments(statement))).WithContext(ctx).Exec(); err != nil {
			return fmt.Errorf("create the keyspace %s: %w", keyspace.Name, err)
		}
		// The driver only logs a schema that did not settle.
		if err := session.AwaitSchemaAgreement(ctx); err != nil {
			return err
		}
	}
	return nil
}

func withoutCQLComments(statement string) string {
	return strings.TrimSpace(regexp.MustCompile(`(?m)^--.*$`).ReplaceAllString(statement, ""))
}

// cassandraNodes counts a datacenter's nodes, up or down.
func cassandraNodes(ctx context.Context, session *gocql.Session, datacenter string) (nodes int, err error) {
	// Queries go round the nodes, and none lists itself as a peer: two lists of peers name them all.
	seen := map[gocql.UUID]bool{}
	for _, table := range []string{"peers", "peers", "local"} {
		rows := session.Query(`SELECT host_id, data_center FROM system.` + table).WithContext(ctx).Iter()
		var id gocql.UUID
		for home := ""; rows.Scan(&id, &home); {
			if home == datacenter {
				seen[id] = true
			}
		}
		if err := rows.Close(); err != nil {
			return 0, err
		}
	}
	if len(seen) == 0 {
		return 0, model.Errorf(model.Invalid, "Cassandra has no datacenter named %q", datacenter)
	}
	return len(seen), nil
}
