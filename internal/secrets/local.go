package secrets

import (
	"path"
	"slices"
	"strings"
)

// Why a secret is for this machine alone.
const (
	isLoopback    = "its server is on this machine"
	isContainers  = "it sets up a container's service, and no remote host is named for it"
	isAppsOwn     = "it is the app's own key"
	isTestKey     = "it is a vendor's test key"
	isPublished   = "it is published to browsers"
	isPlaceholder = "it is a placeholder or a name"
)

// verdict is what one place says of a value. The zero value has it faked everywhere.
type verdict struct {
	local string // why it is for this machine alone
	// unsure has it faked unless another place finds it local.
	unsure bool
}

// clues are all that is known of a finding.
type clues struct {
	finding
	shape         tokenPrefix
	named         *vendor
	sites         []site
	besideTestKey bool
}

var deployedWords = set("PROD PRODUCTION PRD STAGING STAGE STG UAT LIVE TFVARS KUBERNETES HELM")

// isDeployed reports a file for a server elsewhere, where even localhost is another machine.
func isDeployed(file string) bool {
	if path.IsAbs(file) {
		file = path.Base(file)
	}
	return slices.ContainsFunc(nameWords(file), deployedWords.has)
}

var (
	// containerPassword is what the images of common services read at their first start.
	containerPassword = anchored(`(?:POSTGRES|(?:MYSQL|MARIADB)(?:_ROOT)?|MONGO_INITDB_ROOT|REDIS|(?:MSSQL_)?SA|MINIO_ROOT|PGADMIN_DEFAULT|` +
		`GF_SECURITY_ADMIN|KEYCLOAK_ADMIN|CLICKHOUSE|ELASTIC)_PASSWORD$|RABBITMQ_DEFAULT_PASS$|NEO4J_AUTH$|MEILI_MASTER_KEY$`)
	dummyValues = set("test testing fake mock local dev foo bar foobar sail ollama lm-studio not-needed empty")
	// identifier is what shells, desktops and base images export under a secret's name.
	identifier = anchored(`(?:STARSHIP_SESSION_KEY|XDG_SESSION_COOKIE)=|GPG_KEYS?=(?:[0-9A-F]{8,40} *)+$`)
	// guardedWords keep a variable secret, even if a framework would publish it.
	guardedWords = set("SECRET PASSWORD PRIVATE SERVICE ADMIN")
	keyKinds     = set("API APIKEY ACCESS SECRET PRIVATE MASTER LICENSE AUTH TOKEN PASSWORD PASS PASSPHRASE")
)

func (n *siblings) judge(c clues) verdict {
	words := stemWords(c.name)
	local := ""
	switch {
	case c.shape.local != "":
		return verdict{local: c.shape.local}
	case c.isPublished(words):
		return verdict{local: isPublished}
	case c.shape.prefix == webhookPrefix && c.besideTestKey:
		local = isTestKey
	case c.shape.isKnown():
		return verdict{}
	case n.isOwnKey(c):
		local = isAppsOwn
	case areLocal(c.sites):
		local = isLoopback
	case len(c.sites) > 0 || len(c.addresses) > 0:
		return verdict{}
	case c.isPlaceholder(words):
		return verdict{local: isPlaceholder}
	case c.named != noVendor:
		return verdict{}
	case containerPassword().MatchString(c.name):
		local = isContainers
	default:
		// People give one easy password to all of a project's local services.
		return verdict{unsure: c.commented || isWeak(c.secret) || namesDatabase(words)}
	}
	// A name in a comment may be that of the production value, and a broken file hides what a name stands under.
	if n.isElsewhere(c.finding) || len(c.addresses) == 0 && (c.commented || c.adrift) {
		return verdict{unsure: true}
	}
	return verdict{local: local}
}

// isPlaceholder also reports a key's name, as in ssh_key = "deploy".
func (c clues) isPlaceholder(words []string) bool {
	return dummyValues.has(strings.ToLower(c.secret)) || identifier().MatchString(c.name+"="+c.secret) ||
		c.named == noVendor && isWeak(c.secret) && slices.Contains(words, "KEY") && !slices.ContainsFunc(words, keyKinds.has)
}

// isElsewhere reports a secret whose file or name says that it is for another machine.
func (n *siblings) isElsewhere(f finding) bool {
	inManifest := strings.HasPrefix(f.name, "stringData.") || strings.HasPrefix(f.name, "data.")
	return n.deployed || inManifest || slices.ContainsFunc(nameWords(f.name), deployedWords.has)
}

func (c clues) isPublished(words []string) bool {
	if slices.Contains(words, "DSN") && len(c.sites) == 1 && c.sites[0].protocol == https && c.isUser {
		return true // Sentry's, which can only report errors
	}
	// Google's keys for Maps and Firebase are made for browsers. Other vendors' only end up there by mistake.
	return bundled().MatchString(c.name) && len(c.addresses) == 0 && c.unsent == "" && !c.named.isKnown() &&
		(!c.shape.isKnown() && c.shape.prefix != "sk-" || c.shape.prefix == "AIza") && !slices.ContainsFunc(words, guardedWords.has)
}

var (
	// fillerWords say whose key it is, and name no vendor.
	fillerWords = set(`DEV DEVELOPMENT LOCAL TEST PROD PRODUCTION STAGING DJANGO FLASK RAILS NUXT NEXT BETTER IRON EXPRESS ADMIN SERVER SETTINGS OPTIONS CONFIG
		VALUES SECURITY AUTHENTICATION`)
	// ownKey is the whole name of an app's own key, and ownKeyEnding may follow the project's name.
	ownKey = anchored(`(?:APP_)?(?:SECRET_KEY|(?:AUTH0?|NEXTAUTH|PAYLOAD|SIGNING|HASH|(?:ACCESS_|REFRESH_)?TOKEN|REFRESH)_SECRET(?:_KEY)?|` +
		`ENCRYPTION_(?:KEY|SECRET)|(?:\w+_)?(?:SALT|PEPPER))$|APP_(?:KEYS?|SECRET)$|ACTIVE_RECORD_ENCRYPTION_\w+$`)
	ownKeyEnding = anchored(`(?:\w+_)?(?:SECRET_KEY_BASE|(?:JWT|SESSION|COOKIE|CSRF|XSRF)(?:_ACCESS|_REFRESH|_TOKEN|_SIGNING|_ENCRYPTION)*_SECRETS?(?:_KEY)?)$|` +
		`(?:JWT|COOKIE|CSRF)(?:_SIGNING|_PRIVATE)?_(?:KEY|PASSPHRASE|PASSWORD)$|SESSION_PASSWORD$`)
	// halves are names that are a vendor's after all, if the source has the other half of the pair.
	halves = [...][2]string{
		{"SECRET_KEY", "ACCESSKEY ACCESSKEYID"}, {"APP_SECRET", "APPID"}, {"APP_KEY", "APPID"}, {"ACCESS_TOKEN_SECRET", "CONSUMERKEY ACCESSTOKEN"}, {"TOKEN_SECRET", "TOKENID"},
	}
)

// isOwnKey reports a key that the app made up, to sign or encrypt for itself.
func (n *siblings) isOwnKey(c clues) bool {
	if c.named != noVendor || c.shape.prefix != "" || len(c.addresses) > 0 {
		return false
	}
	if c.name == railsKeyName("development") || c.name == railsKeyName("test") {
		return true
	}
	name := strings.Join(slices.DeleteFunc(stemWords(c.name), fillerWords.has), "_")
	for _, pair := range halves {
		if name == pair[0] && slices.ContainsFunc(strings.Fields(pair[1]), func(other string) bool { return n.values[other] != "" }) {
			return false
		}
	}
	return ownKey().MatchString(name) || ownKeyEnding().MatchString(name) && (len(c.sites) == 0 || areLocal(c.sites))
}
