# Byline with Kafka, Cassandra and three tiers of Elasticsearch. See docs/development.md.
# The servers have no authentication, so only Byline's port is published.
name: byline

x-admin-token: &admin-token ${BYLINE_ADMIN_TOKEN:?set it to a long random secret, for example in .env}

x-search-settings: &search-settings
  ES_JAVA_OPTS: -Xms1g -Xmx1g
  cluster.name: byline
  discovery.seed_hosts: hot,warm,cold
  cluster.initial_master_nodes: hot,warm,cold
  xpack.security.enabled: "false"
  action.auto_create_index: "false"
  action.destructive_requires_name: "true"
  search.default_allow_partial_results: "false"
  cluster.routing.allocation.disk.watermark.low: 2gb
  cluster.routing.allocation.disk.watermark.high: 1gb
  cluster.routing.allocation.disk.watermark.flood_stage: 512mb

x-checks: &checks
  interval: 10s
  timeout: 15s
  retries: 6
  start_period: 3m

x-search-node: &search-node
  image: elasticsearch:8.19.21
  restart: unless-stopped
  ulimits:
    nofile: 65535
  healthcheck:
    <<: *checks
    test: [CMD, curl, --silent, --fail, "http://127.0.0.1:9200/_cluster/health?master_timeout=5s"]

services:
  byline:
    build: .
    restart: unless-stopped
    ports: ["${BYLINE_PUBLISH:-127.0.0.1:8080}:8080"]
    environment:
      BYLINE_ADMIN_TOKEN: *admin-token
      BYLINE_DATA: /data
      BYLINE_LISTEN: 0.0.0.0:8080
      BYLINE_SEARCH: http://hot:9200,http://warm:9200,http://cold:9200
      BYLINE_KAFKA: kafka:9092
      BYLINE_CASSANDRA: cassandra:9042
      BYLINE_TIER_EVERY: "0" # the service "tier" does it
    volumes: ["byline:/data"]
    healthcheck:
      <<: *checks
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/readyz"]
    depends_on:
      kafka: {condition: service_healthy}
      cassandra: {condition: service_healthy}
      hot: {condition: service_healthy}
      warm: {condition: service_healthy}
      cold: {condition: service_healthy}

  # The hourly job, which merges at 03:00 UTC. It is unhealthy once two runs in a row have failed.
  tier:
    build: .
    restart: unless-stopped
    init: true
    entrypoint: [sh, -c, "while :; do byline tier $$([ $$(date -u +%H) = 03 ] || echo --no-merge) && touch /tmp/succeeded; sleep 3600; done"]
    environment:
      BYLINE_URL: http://byline:8080
      BYLINE_TOKEN: *admin-token
    healthcheck:
      <<: *checks
      test: [CMD-SHELL, "find /tmp/succeeded -mmin -150 | grep -q ."]
    depends_on:
      byline: {condition: service_healthy}

  kafka:
    image: apache/kafka:4.3.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
      # A lone broker has no replica to survive a power cut, so it syncs before it acknowledges.
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: "1"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      <<: *checks
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:9092"]

  cassandra:
    image: cassandra:5.0.9
    restart: unless-stopped
    environment:
      CASSANDRA_CLUSTER_NAME: byline
      MAX_HEAP_SIZE: 2G
    # The same for a lone node. The image has no variable for this setting.
    command:
      - bash
      - -c
      - >-
        sed -i -e 's/^commitlog_sync:.*/commitlog_sync: batch/' -e '/^commitlog_sync_period:/d' /etc/cassandra/cassandra.yaml
        && exec docker-entrypoint.sh cassandra -f
    volumes: ["cassandra:/var/lib/cassandra"]
    healthcheck:
      <<: *checks
      test: [CMD, cqlsh, -e, SELECT now() FROM system.local]

  hot:
    <<: *search-node
    environment: {<<: *search-settings, node.name: hot, node.attr.tier: hot}
    volumes: ["hot:/usr/share/elasticsearch/data"]

  warm:
    <<: *search-node
    environment: {<<: *search-settings, node.name: warm, node.attr.tier: warm}
    volumes: ["warm:/usr/share/elasticsearch/data"]

  cold:
    <<: *search-node
    environment: {<<: *search-settings, node.name: cold, node.attr.tier: cold}
    volumes: ["cold:/usr/share/elasticsearch/data"]

volumes:
  byline:
  kafka:
  cassandra:
  hot:
  warm:
  cold:
