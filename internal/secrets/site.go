package secrets

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
	"github.com/parcai/parcai/internal/lazy"
)

// site is a server that a setting names.
type site struct {
	host     string // normalised
	port     uint16 // 0 for any
	protocol protocol
}

// protocol is how a secret travels to a site.
type protocol uint8

const (
	unstated protocol = iota // the setting has only a host
	https
	plainHTTP
	database
	otherProtocol
)

const httpsPort = 443

var (
	urlParts = anchored(`(?:jdbc:)?(?:([a-zA-Z][a-zA-Z0-9+.-]*):)?//(?:[^/\s]*@)?([^/?#;,\s]*)`)
	// serverSetting is the host of a connection string, as ADO.NET, libpq and Go's MySQL driver write it.
	serverSetting = lazy.Regexp(`(?i)(?:(?:^|[;:\s])(?:host|server|data source|address)\s*=\s*(?:tcp:)?|@tcp\()([^;,\\\s)]+)`)
	otherSchemes  = set("socks5 socks5h ftp ftps sftp smtp smtps imap imaps ssh git+ssh ldap ldaps amqp amqps mqtt mqtts nats")
)

// siteOf reads a URL, a connection string, a socket's path or a host. A URL with no scheme is HTTPS on any port.
func siteOf(address string) (site, bool) {
	var s site
	authority := address
	if match := urlParts().FindStringSubmatch(address); match != nil {
		s.protocol, authority = protocolOf(strings.ToLower(match[1])), match[2]
		if s.protocol == https && match[1] != "" {
			s.port = httpsPort
		}
	} else if match := serverSetting().FindStringSubmatch(address); match != nil {
		s.protocol, authority = database, match[1]
	}
	if strings.HasPrefix(authority, "/cloudsql") {
		return site{host: "cloudsql", protocol: database}, true // This socket leads to another machine.
	}
	if strings.HasPrefix(authority, "/") || authority == "." || strings.HasPrefix(strings.ToLower(authority), "(local") {
		return site{host: "localhost", protocol: database}, true
	}
	rule, err := hostrule.Parse(authority)
	s.host, s.port = rule.Host, cmp.Or(rule.Port, s.port)
	return s, err == nil && !rule.SubdomainsOnly
}

func protocolOf(scheme string) protocol {
	switch scheme {
	case "", "https", "git+https", "sparse+https", "wss", "libsql":
		return https
	case "http", "git+http", "ws":
		return plainHTTP
	}
	if otherSchemes.has(scheme) {
		return otherProtocol
	}
	return database
}

func (s site) rule() hostrule.Rule { return hostrule.Rule{Host: s.host, Port: s.port, Exact: true} }

// serviceWords are what compose files call their services. Any other name without a dot may be a company's server.
var serviceWords = set(`DB DATABASE PG PGSQL POSTGRES POSTGRESQL POSTGIS PGBOUNCER TIMESCALEDB MYSQL MARIADB MSSQL SQLSERVER MONGO MONGODB REDIS VALKEY CACHE
	MEMCACHED RABBIT RABBITMQ BROKER QUEUE KAFKA NATS MINIO LOCALSTACK AZURITE DYNAMODB ELASTIC ELASTICSEARCH OPENSEARCH MEILISEARCH TYPESENSE QDRANT
	CLICKHOUSE INFLUXDB NEO KEYCLOAK KONG VAULT MAILHOG MAILPIT MAILCATCHER MAILDEV OLLAMA LITELLM APP API WEB BACKEND`)

// isLocal reports this machine, or a container on it.
func (s site) isLocal() bool {
	if addr, err := netip.ParseAddr(s.host); err == nil {
		return addr.IsLoopback() || addr.IsUnspecified()
	}
	if strings.Contains(s.host, ".") {
		return hostrule.IsLocalName(s.host) || s.host == "host.docker.internal" || s.host == "host.containers.internal"
	}
	words := nameWords(s.host)
	return s.host == "localhost" || slices.ContainsFunc(words, serviceWords.has) && !slices.ContainsFunc(words, deployedWords.has)
}

// areLocal is false for no sites.
func areLocal(sites []site) bool {
	return len(sites) > 0 && !slices.ContainsFunc(sites, func(s site) bool { return !s.isLocal() })
}
