package main

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/spf13/cobra"

	"redeliver/config"
)

func addTargetFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.String("broker", "",
		"tcp://, amqp:// or stomp:// `URL`, in place of a configuration file ($REDELIVER_BROKER)")
	flags.String("username", "", "broker user ($REDELIVER_USERNAME)")
	flags.String("password", "",
		"broker password; other users of this host can see it, so prefer $REDELIVER_PASSWORD")
	flags.String("password-file", "", "`file` that holds the broker password")
	flags.String("management", "", "Jolokia `URL` ($REDELIVER_MANAGEMENT); its login is the broker's, "+
		"the URL's, or $REDELIVER_MANAGEMENT_USERNAME and _PASSWORD")
	flags.String("ca-file", "", "PEM `file` of the authorities to trust, in place of the system's")
	flags.String("cert-file", "", "PEM `file` of a client certificate")
	flags.String("key-file", "", "PEM `file` of its key")
	markNeedValue(flags, "broker", "management", "password-file", "ca-file", "cert-file", "key-file")
	cmd.MarkFlagsMutuallyExclusive("password", "password-file")
	cmd.MarkFlagsRequiredTogether("cert-file", "key-file")
}

// flaggedTarget is for a command with addTargetFlags. A file that was not named is not read beside --broker:
// it may describe another broker. The environment counts only when there is no file.
func flaggedTarget(cmd *cobra.Command) (t target, err error) {
	setting := func(flag, variable string) string {
		if t.config == nil {
			return cmp.Or(flagText(cmd, flag), os.Getenv(variable))
		}
		return flagText(cmd, flag)
	}
	if _, named := configPath(cmd); named || setting("broker", "REDELIVER_BROKER") == "" {
		t, err = configuredTarget(cmd)
		if errors.Is(err, fs.ErrNotExist) && !named {
			err = errors.New("name the broker with --broker tcp://HOST:61616, or a configuration file with -c")
		}
		if err != nil {
			return t, err
		}
	}
	err = applyTargetFlags(&t.broker, setting)
	return t, err
}

func applyTargetFlags(b *config.Broker, setting func(flag, variable string) string) error {
	if url := setting("broker", "REDELIVER_BROKER"); url != "" {
		parsed, err := config.ParseBrokerURL(url)
		if err != nil {
			return fmt.Errorf("--broker: %w", err)
		}
		b.Protocol, b.Endpoints = parsed.Protocol, parsed.Endpoints
		b.Username, b.Password = cmp.Or(parsed.Username, b.Username), cmp.Or(parsed.Password, b.Password)
		if parsed.TLS == nil || b.TLS == nil {
			b.TLS = parsed.TLS
		}
	}
	b.Username = cmp.Or(setting("username", ""), b.Username, setting("", "REDELIVER_USERNAME"))
	b.Password = cmp.Or(setting("password", ""), b.Password, setting("", "REDELIVER_PASSWORD"))
	if file := setting("password-file", ""); file != "" {
		content, err := config.ReadFile(file)
		if err == nil {
			b.Password, err = config.SecretIn(content)
		}
		if err != nil {
			// The name is not shown: people paste the password in its place.
			return fmt.Errorf("--password-file: %w", cmp.Or(errors.Unwrap(err), err))
		}
	}
	if url := setting("management", "REDELIVER_MANAGEMENT"); url != "" {
		m, err := config.ParseManagementURL(url)
		if err != nil {
			return fmt.Errorf("--management: %w", err)
		}
		m.Username = cmp.Or(m.Username, setting("", "REDELIVER_MANAGEMENT_USERNAME"))
		m.Password = cmp.Or(m.Password, setting("", "REDELIVER_MANAGEMENT_PASSWORD"))
		m.InheritLogin(b.Username, b.Password)
		b.Management = m
	}
	return applyTLSFiles(setting("ca-file", ""), setting("cert-file", ""), setting("key-file", ""),
		b.TLS, b.Management.TLS)
}

func applyTLSFiles(caFile, certFile, keyFile string, settings ...*tls.Config) error {
	if caFile+certFile != "" && cmp.Or(settings...) == nil {
		return errors.New("the certificate files have no effect, because no URL is encrypted: " +
			"use ssl://, amqps://, stomp+ssl:// or https://")
	}
	for _, secure := range settings {
		if secure != nil && caFile != "" {
			authorities, err := config.ReadFile(caFile)
			if err = cmp.Or(err, config.TrustOnly(secure, authorities)); err != nil {
				return fmt.Errorf("--ca-file: %w", err)
			}
		}
		if secure != nil && certFile != "" {
			certificate, noCertificate := config.ReadFile(certFile)
			key, noKey := config.ReadFile(keyFile)
			if err := cmp.Or(noCertificate, noKey, config.UseCertificate(secure, certificate, key)); err != nil {
				return fmt.Errorf("--cert-file and --key-file: %w", err)
			}
		}
	}
	return nil
}
