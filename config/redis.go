package config

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
)

// The values of Redis.Mode.
const (
	RedisSingle   = "single"
	RedisSentinel = "sentinel"
	RedisCluster  = "cluster"
)

// The values of Redis.Durability.
const (
	DurabilityFsync   = "fsync"
	DurabilityReplica = "replica"
	DurabilityNone    = "none"
)

const exampleRedisURL = "redis://localhost:6379/0"

// Redis says how to reach the schedule's store.
type Redis struct {
	Mode string
	// Addresses are the server, the sentinels or some nodes of the cluster, as host:port.
	Addresses        []string
	MasterName       string
	DB               int
	Username         string
	Password         string `json:"-"`
	SentinelPassword string `json:"-"`
	// TLS is nil for plain connections.
	TLS        *tls.Config `json:"-"`
	Durability string
}

// URL writes the address without credentials.
func (r Redis) URL() string {
	scheme, hosts := "redis", strings.Join(r.Addresses, ",")
	if r.TLS != nil {
		scheme = "rediss"
	}
	switch r.Mode {
	case RedisSentinel:
		return fmt.Sprintf("%s+sentinel://%s/%s/%d", scheme, hosts, r.MasterName, r.DB)
	case RedisCluster:
		return fmt.Sprintf("%s+cluster://%s", scheme, hosts)
	}
	return fmt.Sprintf("%s://%s/%d", scheme, hosts, r.DB)
}

func readRedis(v value) Redis {
	s := v.section("url", "username", "password", "password_file",
		"sentinel_password", "sentinel_password_file", "tls", "durability")
	var r Redis
	if text, ok := s.require("url", "url: "+exampleRedisURL).text(); ok {
		var err error
		r, err = ParseRedisURL(text)
		s.get("url").check(err)
	}
	credentials := readLogin(s, login{r.Username, r.Password})
	r.Username, r.Password = credentials.username, credentials.password
	r.SentinelPassword = readSecret(s, "sentinel_password")
	if r.SentinelPassword != "" && r.Mode != "" && r.Mode != RedisSentinel {
		s.get("url").fail("must be a redis+sentinel:// URL for sentinel_password to have an effect")
	}
	r.TLS = readTLS(s.get("tls"), r.TLS, r.Mode != "", "rediss://")
	durability, _ := s.get("durability").choice(DurabilityFsync, DurabilityReplica, DurabilityNone)
	r.Durability = cmp.Or(durability, DurabilityFsync)
	return r
}

// ParseRedisURL reads redis://host[/db], redis+sentinel://hosts/master[/db], redis+cluster://hosts
// and their rediss forms. No error shows a password.
func ParseRedisURL(text string) (Redis, error) {
	u, err := parseServerURL(text, exampleRedisURL)
	if err != nil {
		return Redis{}, err
	}
	scheme, mode, qualified := strings.Cut(u.scheme, "+")
	if scheme != "redis" && scheme != "rediss" || qualified && mode != RedisSentinel && mode != RedisCluster {
		return Redis{}, fmt.Errorf("unknown scheme %s://: use redis, redis+sentinel or redis+cluster, "+
			"or rediss in place of redis for TLS", u.scheme)
	}
	r := Redis{Mode: cmp.Or(mode, RedisSingle), Durability: DurabilityFsync}
	r.Username, r.Password = u.login.username, u.login.password
	if scheme == "rediss" {
		r.TLS = verifiedTLS()
	}
	port, database := "6379", strings.Trim(u.path, "/")
	if r.Mode == RedisSentinel {
		port = "26379"
		r.MasterName, database, _ = strings.Cut(database, "/")
	}
	if r.Addresses, err = u.addresses(port); err != nil {
		return Redis{}, err
	}
	number, badNumber := strconv.ParseUint(cmp.Or(database, "0"), 10, 16)
	r.DB = int(number)
	switch {
	case u.query != "":
		return Redis{}, errors.New("a Redis URL takes no options: remove the ? and what follows it")
	case badNumber != nil:
		return Redis{}, errors.New("the URL must end in a database number, such as /0, or in none")
	case r.Mode == RedisSingle && len(r.Addresses) > 1:
		return Redis{}, errors.New("several hosts need redis+sentinel://host1,host2/master or " +
			"redis+cluster://host1,host2")
	case r.Mode == RedisSentinel && r.MasterName == "":
		return Redis{}, errors.New("a Sentinel URL names the master, as in redis+sentinel://host1,host2/mymaster")
	case r.Mode == RedisCluster && r.DB != 0:
		return Redis{}, errors.New("a Redis Cluster has only database 0")
	}
	return r, nil
}
