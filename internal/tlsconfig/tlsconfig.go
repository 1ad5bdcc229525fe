// Package tlsconfig builds the TLS settings with which Byline calls other servers.
package tlsconfig

import (
	"crypto/tls"
	"crypto/x509"
	"os"

	"byline/internal/model"
)

// Load reads PEM files. With no caFile the system's authorities are trusted;
// certFile and keyFile, both or neither, identify this client.
func Load(caFile, certFile, keyFile string) (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if caFile != "" {
		authorities, err := os.ReadFile(caFile)
		if err != nil {
			return nil, model.Errorf(model.Invalid, "read the CA file: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, model.Errorf(model.Invalid, "the CA file %s holds no PEM certificate", caFile)
		}
	}
	if (certFile == "") != (keyFile == "") {
		return nil, model.Errorf(model.Invalid, "a client certificate and its key must be given together")
	}
	if certFile != "" {
		certificate, err := tls.LoadX509KeyPair(certFile, keyFile)
		if err != nil {
			return nil, model.Errorf(model.Invalid, "load the client certificate %s: %w", certFile, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}
