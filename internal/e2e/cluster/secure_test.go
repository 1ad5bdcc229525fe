package cluster

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"byline/internal/app"
	"byline/internal/apptest"
	"byline/internal/catalog"
	"byline/internal/devcluster"
	"byline/internal/eventlog"
	"byline/internal/localengine/daemon"
)

// identity writes a self-signed certificate for the loopback address, and its key, to one file.
func identity(t *testing.T, name string) string {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	path := filepath.Join(t.TempDir(), name+".pem")
	text := append(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}), pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})...)
	must(t, os.WriteFile(path, text, 0o600))
	return path
}

// another starts a second Kafka or Cassandra like that of `make cluster`, in a folder of its own.
func another(t *testing.T, name string, change func(*daemon.Daemon)) daemon.Daemon {
	server := devServer(t, name)
	dir := filepath.Join(t.TempDir(), name)
	for i, arg := range server.Args {
		server.Args[i] = strings.ReplaceAll(arg, server.Dir, dir)
	}
	server.Dir = dir
	change(&server)
	must(t, server.Start(t.Context()))
	t.Cleanup(func() { must(t, server.Kill()) })
	return server
}

func devServer(tb testing.TB, name string) daemon.Daemon {
	dir, err := devcluster.Dir()
	must(tb, err)
	cluster, err := devcluster.Load(dir)
	must(tb, err)
	servers, err := cluster.Find(name)
	must(tb, err)
	return servers[0].Process
}

const secureKafka = `
listeners=PLAINTEXT://127.0.0.1:%[1]d,CONTROLLER://127.0.0.1:%[2]d,SASL_SSL://127.0.0.1:%[3]d
controller.quorum.voters=1@127.0.0.1:%[2]d
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL
ssl.keystore.type=PEM
ssl.keystore.location=%[4]s
ssl.truststore.type=PEM
ssl.truststore.location=%[5]s
listener.name.sasl_ssl.ssl.client.auth=required
sasl.enabled.mechanisms=PLAIN,SCRAM-SHA-256,SCRAM-SHA-512
listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required user_byline="right";
listener.name.sasl_ssl.scram-sha-256.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config=org.apache.kafka.common.security.scram.ScramLoginModule required;
`

const secureCassandra = `
authenticator: PasswordAuthenticator
client_encryption_options:
  enabled: true
  optional: false
  require_client_auth: true
  ssl_context_factory: {class_name: org.apache.cassandra.security.PEMBasedSslContextFactory}
  keystore: %s
  truststore: %s
`

// The servers want TLS, a client certificate and a password.
func TestTLSAndPasswords(t *testing.T) {
	serverPEM, clientPEM := identity(t, "server"), identity(t, "client")
	ports, err := daemon.FreePorts(5)
	must(t, err)
	kafka := another(t, "kafka", func(d *daemon.Daemon) {
		d.Files["server.properties"] += fmt.Sprintf(secureKafka, ports[0], ports[1], ports[2], serverPEM, clientPEM)
		d.Args[2] = strings.Replace(d.Args[2], " format ",
			" format --add-scram 'SCRAM-SHA-256=[name=byline,password=right]' --add-scram 'SCRAM-SHA-512=[name=byline,password=right]' ", 1)
	})
	cassandra := another(t, "cassandra", func(d *daemon.Daemon) {
		yaml := regexp.MustCompile(`(native_transport_port: )\d+`).ReplaceAllString(d.Files["cassandra.yaml"], fmt.Sprint("${1}", ports[3]))
		yaml = regexp.MustCompile(`(storage_port: |seeds: "127.0.0.1:)\d+`).ReplaceAllString(yaml, fmt.Sprint("${1}", ports[4]))
		d.Files["cassandra.yaml"] = yaml + fmt.Sprintf(secureCassandra, serverPEM, clientPEM)
		d.Args = append([]string{d.Args[0], "-Dcassandra.superuser_setup_delay_ms=0"}, d.Args[1:]...)
	})

	login := app.Login{Username: "byline", Password: "right", CA: serverPEM, Cert: clientPEM, Key: clientPEM}
	onKafka := func(c *app.Config) {
		c.Kafka, c.KafkaPartitions, c.KafkaLogin = []string{daemon.Loopback(ports[2])}, 1, login
	}
	onCassandra := func(c *app.Config) {
		c.Cassandra, c.CassandraKeyspace, c.CassandraLogin = []string{daemon.Loopback(ports[3])}, "secure", login
		c.CassandraLogin.Username, c.CassandraLogin.Password = "cassandra", "cassandra" // what a new server comes with
	}
	s := apptest.Start(t)
	s.Stop()
	try := func(changes ...func(*app.Config)) error {
		config := s.Config
		config.Data, config.Logger = t.TempDir(), slog.New(slog.DiscardHandler)
		for _, change := range changes {
			change(&config)
		}
		node, err := app.Start(t.Context(), config)
		if err != nil {
			return err
		}
		return node.Close()
	}
	starting, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	must(t, kafka.Await(starting, func(context.Context) error { return try(onKafka) }))
	must(t, cassandra.Await(starting, func(context.Context) error { return try(onCassandra) }))

	for _, mechanism := range []string{"PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"} {
		s.Restart(apptest.With(onKafka), apptest.With(onCassandra), apptest.With(func(c *app.Config) { c.KafkaMechanism = mechanism }))
		site := s.AddSite(catalog.NewSite{Domain: strings.ToLower(mechanism) + ".example"})
		s.Send(site, `{"url": "https://`+site.Domain+`", "action": "unreported"}`)
		must(t, s.Log.Drain(t.Context(), eventlog.Live, site.ID))
		archive, err := s.Collector.Archive(t.Context(), s.Store, site)
		must(t, err)
		if days, err := archive.Days(t.Context()); err != nil || len(days) != 1 {
			t.Errorf("with %s, the archive has the days %v: %v", mechanism, days, err)
		}
	}
	s.Stop()
	s.StorageConfig = app.Defaults().StorageConfig

	for _, c := range []struct {
		spoil func(*app.Login)
		said  string
	}{
		{func(l *app.Login) { l.Password = "wrong-secret" }, "(?i)password|credentials|authenticat"},
		{func(l *app.Login) { l.CA = clientPEM }, "certificate"},
		{func(l *app.Login) { l.Cert, l.Key = "", "" }, "check --"},
	} {
		for _, err := range []error{
			try(onKafka, func(config *app.Config) { c.spoil(&config.KafkaLogin) }),
			try(onCassandra, func(config *app.Config) { c.spoil(&config.CassandraLogin) }),
		} {
			if err == nil || !regexp.MustCompile(c.said).MatchString(err.Error()) || strings.Contains(err.Error(), "wrong-secret") {
				t.Errorf("the start should fail with %q and no secret: got %v", c.said, err)
			}
			t.Log(err)
		}
	}
}
