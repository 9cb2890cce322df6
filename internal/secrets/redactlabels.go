package secrets

import "strings"

// longestQuoted bounds the search for a value's closing quote.
const longestQuoted = 512

var (
	passwordFlags = set("--password --passwd --pass --passphrase --token --secret --api-key --apikey")
	userFlags     = set("-u --user -U --proxy-user")
	// flagOwners are programs whose short options take a password.
	flagOwners  = set("curl sshpass mysql mysqldump mysqladmin mariadb")
	authSchemes = set("bearer basic token")
	phrase      = anchored(`[\pL\d]+(?: [\pL\d]+)+[.!]?$`)
)

func isNameByte(c byte) bool { return isTokenByte(c) || c == '.' }
func isSpace(c byte) bool    { return c == ' ' || c == '\t' }
func isQuote(c byte) bool    { return c == '"' || c == '\'' }

// hideLabelled hides the values that follow a telling name or option.
func (r *redactor) hideLabelled() {
	program := ""
	for at := 0; at < len(r.text); {
		end := runEnd(r.text, at, isNameByte)
		if end == at {
			if c := r.text[at]; c == ';' || c == '|' || c == '\n' && at > 0 && r.text[at-1] != '\\' {
				program = ""
			}
			at++
			continue
		}
		word := span{at, end}
		if flagOwners.has(r.text[at:end]) {
			program = r.text[at:end]
		}
		at = r.afterShortOption(program, word)
		if at == end {
			at = r.afterLabel(word)
		} else if program == "sshpass" {
			program = "" // A later -p is ssh's port.
		}
	}
}

// afterShortOption returns where to go on reading, as afterLabel does.
func (r *redactor) afterShortOption(program string, word span) int {
	option := r.text[word.start:word.end]
	next := runEnd(r.text, word.end, func(c byte) bool { return isSpace(c) || c == '=' })
	var value span
	switch {
	case program == "curl" && userFlags.has(option):
		value = r.valueAt(next)
		user, _, ok := strings.Cut(r.text[value.start:value.end], ":")
		if !ok {
			return value.end
		}
		value.start += len(user) + 1
	case program == "sshpass" && option == "-p":
		value = r.valueAt(next)
	case program != "" && program != "curl" && strings.HasPrefix(option, "-p"):
		value = r.valueAt(word.start + len("-p"))
	default:
		return word.end
	}
	r.hideCredential(value)
	return max(word.end, value.end)
}

// afterLabel reads NAME=VALUE, NAME: VALUE, "NAME": "VALUE" and --NAME VALUE.
func (r *redactor) afterLabel(word span) int {
	name := r.text[word.start:word.end]
	start, certain := r.valueStart(name, word.end)
	if start == word.end || !IsSecretName(name) {
		return word.end
	}
	if start < len(r.text) && isQuote(r.text[start]) && word.start > 0 && r.text[word.start-1] == r.text[start] && start == word.end+1 {
		return word.end // As in "token=", where the quote closes.
	}
	if scheme := r.schemeEnd(start); scheme > start {
		start, certain = scheme, certain || strings.HasSuffix(strings.ToLower(name), "authorization")
	}
	place := r.valueAt(start)
	r.hideNamed(name, place, certain)
	return max(word.end, place.end)
}

func (r *redactor) hideNamed(name string, place span, certain bool) {
	value := r.text[place.start:place.end]
	switch bare := strings.ToLower(strings.TrimLeft(name, "-")); {
	case strings.HasPrefix(value, "-") && isLegible(value), isSetting(name, value):
	case bare == "key" || bare == "keys":
		// Mostly that of a sort, a map or a stored object.
		if len(value) >= shortest && isGenerated(value) && !strings.Contains(value, ".") {
			r.hideCredential(place)
		}
	case certain && phrase().MatchString(value):
		r.hide(place, "")
	case certain || !isLegible(value) && !strings.Contains(value, " ") && !hostName().MatchString(value):
		r.hideCredential(place)
	}
}

// valueStart skips what joins a name to its value. Without certain, the two may be prose, or a switch and an operand.
func (r *redactor) valueStart(name string, end int) (start int, certain bool) {
	rest := r.text[end:]
	switch {
	case strings.HasPrefix(rest, "=="), strings.HasPrefix(rest, "://"), strings.HasPrefix(rest, "::"):
		return end, false
	case strings.HasPrefix(rest, "="):
		return end + 1, true
	case strings.HasPrefix(rest, `":`), strings.HasPrefix(rest, `':`):
		start = runEnd(r.text, end+2, isSpace)
		return start, start < len(r.text) && isQuote(r.text[start])
	case strings.HasPrefix(rest, `\":`):
		return runEnd(r.text, end+3, func(c byte) bool { return isSpace(c) || c == '\\' }), false
	case strings.HasPrefix(rest, ":"), strings.HasPrefix(rest, " = "):
		return runEnd(r.text, end+strings.IndexAny(rest, ":=")+1, isSpace), false
	case strings.HasPrefix(name, "--"), name == "Bearer":
		return runEnd(r.text, end, isSpace), passwordFlags.has(name)
	}
	return end, false
}

// schemeEnd skips the Bearer of "Bearer TOKEN".
func (r *redactor) schemeEnd(at int) int {
	start := at
	if at < len(r.text) && isQuote(r.text[at]) {
		start++
	} else if r.text[at-1] == '=' {
		return at // After A=token comes a command.
	}
	end := runEnd(r.text, start, isAlnum)
	if next := runEnd(r.text, end, isSpace); next > end && authSchemes.has(strings.ToLower(r.text[start:end])) {
		return next
	}
	return at
}

// valueAt returns what a pair of quotes holds, or else the inert bytes.
func (r *redactor) valueAt(at int) span {
	if at < len(r.text) && isQuote(r.text[at]) {
		inner := r.text[at+1 : min(len(r.text), at+longestQuoted)]
		if length := strings.IndexByte(inner, r.text[at]); length >= 0 && !strings.ContainsAny(inner[:length], "\r\n") {
			return span{at + 1, at + 1 + length}
		}
		at++
	}
	return span{at, runEnd(r.text, at, isInert)}
}
