package config

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
)

func verifiedTLS() *tls.Config { return &tls.Config{MinVersion: tls.VersionTLS12} }

// readTLS adds a tls section to the settings that the URL gave, which are nil for a plain URL.
// An unreadable URL has been reported, and says nothing either way.
func readTLS(v value, fromURL *tls.Config, urlRead bool, secureScheme string) *tls.Config {
	if !v.present() {
		return fromURL
	}
	if urlRead && fromURL == nil {
		v.fail("has no effect, because the url is not encrypted: use " + secureScheme)
	}
	s := v.section("ca_file", "cert_file", "key_file")
	settings := verifiedTLS()
	if authorities, ok := s.get("ca_file").file(); ok {
		s.get("ca_file").check(TrustOnly(settings, authorities))
	}
	if s.has("cert_file") != s.has("key_file") {
		v.fail("a client certificate needs both cert_file and key_file")
	}
	certificate, hasCertificate := s.get("cert_file").file()
	key, hasKey := s.get("key_file").file()
	if hasCertificate && hasKey {
		s.get("cert_file").check(UseCertificate(settings, certificate, key))
	}
	return settings
}

// TrustOnly replaces the system's authorities with those of a PEM file.
func TrustOnly(settings *tls.Config, authorities []byte) error {
	settings.RootCAs = x509.NewCertPool()
	if !settings.RootCAs.AppendCertsFromPEM(authorities) {
		return errors.New("the file holds no PEM certificate: " +
			"export one from a Java keystore with `keytool -exportcert -rfc`")
	}
	return nil
}

// UseCertificate sets the client certificate from two PEM files.
func UseCertificate(settings *tls.Config, certificate, key []byte) error {
	pair, err := tls.X509KeyPair(certificate, key)
	if err != nil {
		return fmt.Errorf("not a PEM certificate and its unencrypted key: %w", err)
	}
	settings.Certificates = []tls.Certificate{pair}
	return nil
}
