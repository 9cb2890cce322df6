package secrets

import (
	"slices"
	"strings"
)

var (
	// secretWords mark a name wherever they stand as a word of it.
	secretWords = set(`PASS PAT JWT BEARER CREDS SECRETS CREDENTIAL CREDENTIALS AUTHORIZATION COOKIE WEBHOOK DSN MNEMONIC
		PASSWORDS TOKENS PASSCODE SALT PEPPER`)
	// secretEndings mark it also when run together, as in PGPASSWORD.
	secretEndings = []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY"}
	// secretLastWords are common in other places of a name.
	secretLastWords = set("AUTH PWD PW PIN")
	secretNames     = set("SSHPASS BW_SESSION DOCKER_AUTH_CONFIG NPM_CONFIG_OTP")
	// plainKeys, before KEY, make it no secret.
	plainKeys = set("PUBLIC PUB PUBLISHABLE SITE SORT PARTITION FOREIGN CACHE ROUTING IDEMPOTENCY CONFIG")
	// settingWords, at the end, make a name a setting about a secret: TOKEN_LIMIT.
	settingWords = set(`AGE ALG ALGORITHM ARN AUDIENCE BACKEND BINDINGS BUDGET COMMAND CMD COUNT DAYS DELAY DIR DISABLED DOMAIN EMAIL ENABLED
		ENDPOINT EXPIRATION EXPIRES EXPIRY FILE FORMAT HELPER HOST HOSTNAME HOURS ID IN ISSUER LENGTH LIFETIME LIMIT LOCATION METHOD
		MINUTES MODE MS NAME PATH POLICY PORT PREFIX PROVIDER REGION REQUIRED ROUNDS SAMESITE SCOPE SCOPES SECONDS SECURE SIZE STORE TIMEOUT
		TTL TYPE USER USERNAME VERSION`)
	neutralWords = set("URL URI DATABASE DB BUCKET LOGIN ENV ENVIRONMENT LEVEL DESCRIPTION PROJECT ADAPTER DRIVER")
)

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
func isLower(c byte) bool { return 'a' <= c && c <= 'z' }
func isUpper(c byte) bool { return 'A' <= c && c <= 'Z' }
func isAlnum(c byte) bool { return isDigit(c) || isLower(c) || isUpper(c) }

// nameWords splits apiKey, api-key and API_KEY_2 alike.
func nameWords(name string) []string {
	var words []string
	for start, i := 0, 0; i <= len(name); i++ {
		letter := i < len(name) && (isLower(name[i]) || isUpper(name[i]))
		if letter && (i == 0 || !isUpper(name[i]) || !isLower(name[i-1])) {
			continue
		}
		if i > start {
			words = append(words, strings.ToUpper(name[start:i]))
		}
		start = i
		if !letter {
			start++
		}
	}
	return words
}

// IsSecretName reports whether a variable or key of this name usually holds a secret.
func IsSecretName(name string) bool {
	upper := strings.ToUpper(name)
	if secretNames.has(upper) || strings.HasPrefix(upper, "OP_SESSION_") {
		return true
	}
	words := nameWords(name)
	if len(words) == 0 {
		return false
	}
	last := words[len(words)-1]
	if secretLastWords.has(last) && name != "PWD" || last == "SK" && len(words) > 1 {
		return true
	}
	for i, word := range words {
		key := (word == "KEY" || word == "KEYS") && (i == 0 || !plainKeys.has(words[i-1])) && !slices.Contains(words[:i], "PUBLIC")
		if key || secretWords.has(word) || slices.ContainsFunc(secretEndings, func(ending string) bool { return strings.HasSuffix(word, ending) }) {
			return !settingWords.has(last)
		}
	}
	return false
}

// isSettingName reports a key that is no secret even in a mapping of credentials.
func isSettingName(name string) bool {
	words := nameWords(name)
	return len(words) > 0 && (settingWords.has(words[len(words)-1]) || neutralWords.has(words[len(words)-1]) || words[0] == "PUBLIC")
}

var (
	// commonValues are switches, and defaults that everybody knows and that stand in many other places.
	commonValues = set(`true false yes no on off none null nil undefined ~ 0 1 auto always never default required optional enabled disabled
		basic bearer oauth oauth2 jwt token password secret changeme changeit change-me change_me todo tbd fixme placeholder redacted example
		dummy unset postgres postgresql minioadmin localhost development production __token__ x-oauth-basic x-access-token`)
	reference   = anchored(`(?:(?:\$\{[\w.:?-]*\}|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+|%[A-Z_]+%)[:/ _.-]*)+$|\$\(.*\)$|\$?\{\{.*\}\}$|<%.*%>$|ENC\[.*\]$`)
	placeholder = anchored(`(?i)<[a-z _.-]+>$|(?:[a-z]+[-_ ])*(?:your|replace|insert|enter)(?:[-_ ][a-z]+)+$|(?:[a-z]+[-_ ])+here$|(?:[a-z0-9]+[-_])*(?:x{3,}|\*{3,}|\.{3})$`)
	filePath    = anchored(`(?:~|\.\.?|\$\{?(?:HOME|PWD)\}?)/|[A-Za-z]:\\|/(?:home|Users|root|etc|run|var|tmp|usr|opt|mnt|srv|app|dev|nix|data|secrets|workspace)/|` +
		`/[a-z_.-]+(?:/[a-z_.-]+)*/?$|[\w./-]+\.(?:pem|key|crt|cer|json|ya?ml|p8|p12|pfx|jks|pub|txt|gpg|asc|tfstate)$`)
	publicKey = anchored(`(?:ssh-(?:rsa|ed25519|dss)|ecdsa-sha2-\w+) AAAA|pk_(?:live|test)_|age1[a-z0-9]{58}$|-----BEGIN [A-Z ]*(?:PUBLIC KEY|CERTIFICATE)`)
	quantity  = anchored(`\d{1,7}(?:\.\d+)?(?:ms|[smhd])?$`)
	address   = anchored(`(?:jdbc:)?[a-zA-Z][a-zA-Z0-9+.-]*://\S*$`)
)

// isBlankValue reports what stands in for a secret, and is none.
func isBlankValue(value string) bool {
	return value == "" || commonValues.has(strings.ToLower(value)) || reference().MatchString(value) || placeholder().MatchString(value)
}

// isSetting reports a value that is no secret, though its name suggests one.
func isSetting(name, value string) bool {
	if quantity().MatchString(value) {
		upper := strings.ToUpper(name)
		counts := strings.Contains(upper, "TOKENS") || strings.Contains(upper, "MAX") || strings.Contains(upper, "MIN_") && !strings.Contains(upper, "ADMIN")
		if counts {
			return true
		}
	}
	return isBlankValue(value) || filePath().MatchString(value) || publicKey().MatchString(value) || address().MatchString(value) || isMessage(name, value)
}

// looksRandom tells a token's body from words joined by dashes.
func looksRandom(body string) bool {
	const longWord = 16
	var lower, upper, digit bool
	run := 0
	for i := range len(body) {
		c := body[i]
		lower, upper, digit = lower || isLower(c), upper || isUpper(c), digit || isDigit(c)
		run++
		if !isAlnum(c) {
			run = 0
		}
		if run >= longWord {
			return true
		}
	}
	return lower && upper && digit
}
