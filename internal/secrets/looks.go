package secrets

import (
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
)

var (
	wordLike = anchored(`(?:(?:\pL\p{Ll}{0,14}|\p{Lu}{1,15})(?:[-_. ]\pL\p{Ll}{0,14}|[-_. ]\p{Lu}{1,15}|\p{Lu}\p{Ll}{2,14})*[-_]?\d{0,4}!?|\d+)$`)
	sentence = anchored(`\pL[\pL',-]*(?: [\pL',.-]+)+[.?!:…]$`)
	hostName = anchored(`(?:[\w.+-]+@)?(?:[\w-]+\.)+[a-z]{2,12}(?:$|[:/])`)
	urlPath  = anchored(`https?://[^/?#\s]+(/[^?#\s]*)`)
	segment  = lazy.Regexp(`[\w-]{16,}`)
	// labelWords, anywhere in a key, explain a value that looks random.
	labelWords = set(`ID IDS UUID GUID SID ARN HASH SHA MD DIGEST CHECKSUM INTEGRITY FINGERPRINT THUMBPRINT COMMIT REVISION REV REF TAG IMAGE
		VERSION RELEASE MODEL ADDRESS CERT CERTIFICATE CRT CA`)
	publicWords = set("PUBLIC PUB PUBKEY PUBLISHABLE SITE")
)

// isWeak reports a secret that other text may hold by chance: a word, a name or a number.
func isWeak(value string) bool {
	const longest = 24
	return len(value) <= longest && wordLike().MatchString(value)
}

// isMessage reports a sentence about the key's subject, as in forgotPassword: Forgot your password?
func isMessage(key, value string) bool {
	return sentence().MatchString(value) && slices.ContainsFunc(nameWords(value), func(word string) bool {
		return IsSecretName(word) && slices.Contains(nameWords(key), word) && len(nameWords(key)) > 1
	})
}

// isAuthorization tells "Bearer TOKEN" from "Basic settings".
func isAuthorization(value string) bool {
	match := authScheme().FindStringSubmatch(value)
	return match != nil && len(match[1]) >= shortest && !wordLike().MatchString(match[1])
}

// isGenerated reports letters and digits that are mixed as no name mixes them.
func isGenerated(value string) bool {
	const longRun, bytesPerChange = 32, 5
	changes, run, longest := 0, 0, 0
	for i := range len(value) {
		c := value[i]
		if c <= ' ' || c > '~' {
			return false
		}
		run++
		if !isAlnum(c) {
			run = 0
		}
		longest = max(longest, run)
		if run > 1 && (isDigit(c) != isDigit(value[i-1]) || isUpper(c) && isLower(value[i-1])) {
			changes++
		}
	}
	return changes > 0 && strings.ContainsAny(value, "0123456789") && (changes*bytesPerChange >= len(value) || longest >= longRun)
}

// isUnlabelledKey reports a generated value whose name gives no other reason for it.
func isUnlabelledKey(e entry) bool {
	const shortestKey = 20
	if len(e.value) < shortestKey || !isGenerated(e.value) || hostName().MatchString(e.value) || strings.ContainsAny(e.value[:1], "[{") {
		return false
	}
	words := nameWords(e.key)
	return (len(words) == 0 || !settingWords.has(words[len(words)-1])) &&
		!slices.ContainsFunc(words, labelWords.has) &&
		!slices.ContainsFunc(nameWords(e.name), publicWords.has)
}

// webhookPath finds the random parts of a webhook's address, which are all that guards it.
func webhookPath(e entry) []finding {
	path := urlPath().FindStringSubmatchIndex(e.value)
	if path == nil || !strings.Contains(strings.ToUpper(e.name), "HOOK") || webhook().MatchString(e.value) {
		return nil
	}
	var all []finding
	for _, match := range segment().FindAllStringIndex(e.value[path[2]:path[3]], -1) {
		part := e.slice(path[2]+match[0], path[2]+match[1])
		if isGenerated(part.value) || looksRandom(part.value) && !isWeak(part.value) {
			f := found(e, part)
			f.unsent = inPath
			all = append(all, f)
		}
	}
	return all
}
