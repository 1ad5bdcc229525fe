-- The archive and the catalog. Every statement can be run again.
-- Table ids are derived from their names, so that nodes which start at once create the same table.

CREATE KEYSPACE IF NOT EXISTS {keyspace}
WITH replication = {'class': 'NetworkTopologyStrategy', '{datacenter}': {replicas}};

-- A row's write time is its stamp.
CREATE TABLE IF NOT EXISTS {keyspace}.plain_v1 (
    part  text,
    key   blob,
    value blob,
    PRIMARY KEY (part, key)
) WITH ID = {plain_v1}
    AND compaction = {'class': 'LeveledCompactionStrategy'}
    AND bloom_filter_fp_chance = 0.01;

-- Written only by lightweight transactions. The row with the empty key holds the version.
CREATE TABLE IF NOT EXISTS {keyspace}.guarded_v1 (
    part    text,
    key     blob,
    value   blob,
    version bigint,
    PRIMARY KEY (part, key)
) WITH ID = {guarded_v1}
    AND compaction = {'class': 'LeveledCompactionStrategy'}
