// Package cluster tests and measures Byline's nodes as separate processes, on real Kafka, Cassandra and search nodes.
package cluster
