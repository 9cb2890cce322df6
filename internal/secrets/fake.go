package secrets

import (
	"crypto/hmac"
	"crypto/sha256"
	"math/rand/v2"
	"strings"
	"unicode/utf8"

	"github.com/parcai/parcai/internal/lazy"
)

// shortest is the length below which a secret is not searched for.
const shortest = 8

// syntax is what a fake shares with the real value beside punctuation: PEM
// armour and headers, references, and escapes that a later reader decodes.
var syntax = lazy.Regexp(`-----(?:BEGIN|END) [A-Z0-9 ]+-----|Proc-Type: 4,ENCRYPTED|DEK-Info: [A-Z0-9-]+|\$\{[A-Z_][A-Z0-9_]*\}|\\[nr]|%[0-9A-F]{2}`)

// notation says how a key is encoded. A program may refuse to start without it.
var notation = anchored(`(0x|base64:)[[:alnum:]+/]{16}|`)

// alphabet is a range of characters that all take the same number of bytes.
type alphabet struct{ first, last rune }

// alphabets gives, at the offset of each character to replace, what may stand there.
func alphabets(value string) (choices []alphabet, some bool) {
	kept := make(coverage, len(value))
	prefix := max(len(prefixOf(value).prefix), len(notation().FindStringSubmatch(value)[1]))
	// Clients read a token's claims, and its signature alone makes it a credential.
	_, signature := claimsOf(value)
	kept.add(span{0, max(prefix, signature)})
	if strings.ContainsAny(value, `-$\%`) {
		for _, match := range syntax().FindAllStringIndex(value, -1) {
			kept.add(span{match[0], match[1]})
		}
	}
	body := value[prefix:]
	hexadecimal := len(body) >= 16 && strings.Trim(body, "0123456789abcdefABCDEF-") == ""
	symbols := !strings.ContainsFunc(value, func(r rune) bool { return r >= utf8.RuneSelf || isAlnum(byte(r)) })
	choices = make([]alphabet, len(value))
	for i, r := range value {
		switch {
		case kept[i]:
		case r >= utf8.RuneSelf:
			choices[i] = wideAlphabet(value[i:])
		case symbols && !strings.ContainsRune("\"'`\\/$%"+blanks, r) && r > ' ':
			choices[i] = alphabet{'g', 'm'}
		default:
			choices[i] = asciiAlphabet(value, i, hexadecimal)
		}
		some = some || choices[i] != alphabet{}
	}
	return choices, some
}

func asciiAlphabet(value string, i int, hexadecimal bool) alphabet {
	switch c := value[i]; {
	case !isAlnum(c):
		return alphabet{}
	case i > 0 && (value[i-1] == '\\' || value[i-1] == '%'):
		return alphabet{'g', 'm'} // these begin no escape
	case isDigit(c) && i == 0:
		return alphabet{'1', '9'} // a JSON number has no leading zero
	case isDigit(c):
		return alphabet{'0', '9'}
	case isLower(c) && hexadecimal:
		return alphabet{'a', 'f'}
	case isLower(c):
		return alphabet{'a', 'z'}
	case hexadecimal:
		return alphabet{'A', 'F'}
	}
	return alphabet{'A', 'Z'}
}

func wideAlphabet(rest string) alphabet {
	switch r, size := utf8.DecodeRuneInString(rest); {
	case size == 1:
		return alphabet{0xf8, 0xff} // bytes that are never UTF-8
	case r <= 0xff:
		return alphabet{'à', 'ö'}
	case size == 2:
		return alphabet{'а', 'я'}
	case size == 3:
		return alphabet{'一', '龥'}
	}
	return alphabet{'😀', '🙏'}
}

func canFake(value string) bool {
	_, some := alphabets(value)
	return some
}

// fakeOf returns a value that looks like this one, for which canFake must hold.
func fakeOf(key []byte, value string) string {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(value))
	stream := rand.NewChaCha8([sha256.Size]byte(mac.Sum(nil)))
	choices, _ := alphabets(value)
	fake := []byte(value)
	for attempt := 0; ; attempt++ {
		for i, choice := range choices {
			if choice == (alphabet{}) {
				continue
			}
			r := choice.first + rune(stream.Uint64()%uint64(choice.last-choice.first+1))
			if _, size := utf8.DecodeRuneInString(value[i:]); size == 1 {
				fake[i] = byte(r)
			} else {
				utf8.EncodeRune(fake[i:], r)
			}
		}
		// A fake that reads as a placeholder would not be found again. Some shapes allow no other.
		const patience = 16
		if string(fake) != value && (attempt >= patience || !isSetting("", string(fake))) {
			return string(fake)
		}
	}
}
