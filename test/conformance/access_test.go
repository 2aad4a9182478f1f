package conformance

import (
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"redeliver/test/rig"
)

// access is how a sidecar reaches its servers, as the keys of its two sections.
type access struct{ broker, redis string }

func (s env) launch(a access) *rig.Sidecar {
	return rig.LaunchSidecar(s, fmt.Sprintf("name: %s\nbroker: {accept_stomp_limits: true, %s}\nredis: {%s}\nqueues:\n  %s: {%s}\n", s.name, a.broker, a.redis, s.Queue, quickly))
}

func (s env) secureURL() string {
	return map[string]string{"amqp": s.Broker.AMQPSURL, "stomp": s.Broker.STOMPSSLURL, "openwire": s.Broker.SSLURL}[s.Protocol]
}

func (s env) loginWith(password string) string {
	return "username: " + admin.Name + ", " + s.passwordFile(password)
}

func (s env) passwordFile(password string) string {
	path := filepath.Join(s.TempDir(), "password")
	s.Must(os.WriteFile(path, []byte(password+"\r\n"), 0o600))
	return fmt.Sprintf("password_file: %q", path)
}

func tlsKeys(trusted, own *rig.PKI) string {
	if own == nil {
		return fmt.Sprintf("tls: {ca_file: %q}", trusted.CA)
	}
	return fmt.Sprintf("tls: {ca_file: %q, cert_file: %q, key_file: %q}", trusted.CA, own.ClientCert, own.ClientKey)
}

const redisPassword = "redis secret"

// secureRedis returns the URL of a Redis that wants a password and a client certificate.
func (s env) secureRedis() string {
	redis := rig.StartRedis(s, rig.RedisTLS(s.Broker.PKI), rig.RedisPassword(redisPassword), rig.RedisSettings("tls-auth-clients yes"))
	return "rediss://" + redis.Address()
}

// misnamed serves a trusted certificate that was issued for no host, and returns its address.
func (s env) misnamed() string {
	listener, err := tls.Listen("tcp", rig.Loopback(rig.FreePort(s)), &tls.Config{Certificates: s.Broker.PKI.ClientConfig(s).Certificates})
	s.Must(err)
	s.Cleanup(func() { _ = listener.Close() })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			_, _ = conn.Read(make([]byte, 1))
			_ = conn.Close()
		}
	}()
	return listener.Addr().String()
}

func TestTLSWithClientCertificatesPasswordFilesAndFailover(t *testing.T) {
	everywhere(t, func(s env) {
		scheme, _, _ := strings.Cut(s.secureURL(), "://")
		absent := scheme + "://" + rig.Loopback(rig.FreePort(s))
		keys := tlsKeys(s.Broker.PKI, s.Broker.PKI)
		sidecar := s.launch(access{
			fmt.Sprintf(`url: "failover:(%s,%s)", %s, %s`, absent, s.secureURL(), s.loginWith(admin.Password), keys),
			fmt.Sprintf("url: %q, %s, %s", s.secureRedis(), s.passwordFile(redisPassword), keys),
		})
		s.wantFlowing()
		if log := sidecar.Output(); strings.Contains(log, admin.Password) || strings.Contains(log, redisPassword) {
			s.Errorf("the log holds a password:\n%s", log)
		}
	})
}

func TestWhatIsNotTrustedIsNotUsed(t *testing.T) {
	onBothProducts(t, func(s env) {
		pki, stranger, redisURL := s.Broker.PKI, rig.NewPKI(s), s.secureRedis()
		scheme, _, _ := strings.Cut(s.secureURL(), "://")
		broker := func(url, password, keys string) string {
			return fmt.Sprintf("url: %q, %s, %s", url, s.loginWith(password), keys)
		}
		redis := func(url, password, keys string) string {
			return fmt.Sprintf("url: %q, %s, %s", url, s.passwordFile(password), keys)
		}
		keys := tlsKeys(pki, pki)
		goodBroker, goodRedis := broker(s.secureURL(), admin.Password, keys), redis(redisURL, redisPassword, keys)
		type mistake struct {
			access
			says  string
			exits bool
		}
		mistakes := []mistake{
			{access{broker(s.secureURL(), "wrong", keys), goodRedis}, "refused the login", true},
			{access{broker(s.secureURL(), admin.Password, tlsKeys(stranger, pki)), goodRedis}, "unknown authority", false},
			{access{broker(s.secureURL(), admin.Password, tlsKeys(pki, nil)), goodRedis}, "sending to the broker fails", false},
			{access{broker(scheme+"://"+s.misnamed(), admin.Password, keys), goodRedis}, "cannot validate certificate for 127.0.0.1", false},
		}
		if s.artemis() && s.stomp() {
			// Redis is the same at every env.
			mistakes = append(mistakes,
				mistake{access{goodBroker, redis(redisURL, "wrong", keys)}, "redis refused the credentials", true},
				mistake{access{goodBroker, redis(redisURL, redisPassword, tlsKeys(stranger, pki))}, "unknown authority", false},
				mistake{access{goodBroker, redis(redisURL, redisPassword, tlsKeys(pki, nil))}, "reaching Redis fails", false},
				mistake{access{goodBroker, redis("rediss://"+s.misnamed(), redisPassword, keys)}, "cannot validate certificate for 127.0.0.1", false})
		}
		s.Send(s, s.Intake(), order())
		for _, m := range mistakes {
			sidecar := s.launch(m.access)
			if !m.exits {
				sidecar.WaitForLog(m.says)
			} else if exit := sidecar.Wait(); exit != 2 || !strings.Contains(sidecar.Output(), m.says) {
				s.Errorf("exit %d, want 2 and %q in:\n%s", exit, m.says, sidecar.Output())
			}
			if sidecar.Ready() {
				s.Errorf("ready in spite of %q", m.says)
			}
			sidecar.Kill()
		}
		if got := s.BrowseAll(s, s.Intake()); len(got) != 1 || got[0].Redelivered {
			s.Errorf("the intake was touched: %+v", got)
		}
	})
}
