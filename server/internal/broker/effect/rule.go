package effect

import (
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/store"
)

// vendor is the rules of one service or protocol. The first that decides about a request counts.
type vendor struct {
	// serves says which requests they are for. Nil is all, as a protocol is the same at a private server.
	serves func(*Request) bool
	form   form
	rules  []rule
}

// rule is one kind of request. With neither says nor read, it is harmless.
type rule struct {
	// methods has spaces between. path is a regular expression for the whole decoded path.
	methods, path string
	// when is a further condition.
	when func(*Request) bool
	// says and scope may use $host and the groups of path. The group "name" is the target.
	says, scope string
	// kind is store.Delete unless it is set.
	kind   store.EffectKind
	action string
	// read decides by the body, or leaves the request to the next rule.
	read func(r *Request, name string) []Effect

	pattern func() *regexp.Regexp
}

var vendors = sync.OnceValue(func() []vendor {
	all := []vendor{gitHub, gitLab, cargo, rubyGems, npm, modelCalls, modelStorage, graphQL, pyPI, anyServer}
	for _, v := range all {
		for i := range v.rules {
			v.rules[i].pattern = whole(v.rules[i].path)
		}
	}
	return all
})

func whole(pattern string) func() *regexp.Regexp { return lazy.Regexp(`(?s)^(?:` + pattern + `)$`) }

func (v vendor) read(r *Request, method string) (effects []Effect, decided bool) {
	if v.serves != nil && !v.serves(r) {
		return nil, false
	}
	clean := path.Clean("/" + r.URL.Path)
	for _, rule := range v.rules {
		if !among(method, rule.methods) || rule.when != nil && !rule.when(r) {
			continue
		}
		groups := rule.pattern().FindStringSubmatchIndex(clean)
		if groups == nil {
			continue
		}
		fill := func(template string) string {
			return string(rule.pattern().ExpandString(nil, strings.ReplaceAll(template, "$host", r.site()), clean, groups))
		}
		switch {
		case rule.read != nil:
			effects = rule.read(r, fill("$name"))
		case rule.says != "":
			effects = []Effect{{Kind: rule.kind, What: fill(rule.says), Scope: fill(rule.scope), action: rule.action, targets: []string{fill("$name")}}}
		case hasPlainPath(r):
			return nil, true
		}
		for i := range effects {
			effects[i].form = max(effects[i].form, v.form)
			if effects[i].Kind == "" {
				effects[i].Kind = store.Delete
			}
		}
		if len(effects) > 0 {
			return effects, true
		}
	}
	return nil, false
}

// hasPlainPath reports a path that every server reads alike. No other passes for harmless.
func hasPlainPath(r *Request) bool {
	return path.Clean("/"+r.URL.Path) == "/"+strings.Trim(r.URL.Path, "/") && !strings.ContainsAny(r.URL.Path, ";?#%\\\x00")
}

func among(word, list string) bool {
	for one := range strings.FieldsSeq(list) {
		if one == word {
			return true
		}
	}
	return false
}

// at chooses requests by their hosts, in which a * stands for any text.
func at(hosts string) func(*Request) bool {
	patterns := strings.Fields(hosts)
	return func(r *Request) bool {
		return slices.ContainsFunc(patterns, func(pattern string) bool {
			matches, _ := path.Match(pattern, r.Host)
			return matches
		})
	}
}

// wordsOf splits deleteRef, delete_ref and DeleteDBRef alike, into lower case.
func wordsOf(name string) []string {
	var spaced []rune
	letters := []rune(name)
	for i, c := range letters {
		if i > 0 && unicode.IsUpper(c) && (!unicode.IsUpper(letters[i-1]) || i+1 < len(letters) && unicode.IsLower(letters[i+1])) {
			spaced = append(spaced, ' ')
		}
		spaced = append(spaced, unicode.ToLower(c))
	}
	return strings.FieldsFunc(string(spaced), func(c rune) bool { return !unicode.IsLetter(c) })
}

func hasWord(name, list string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return among(word, list) })
}

// plainDelete words a DELETE that no vendor's table knows.
func plainDelete(r *Request, _ string) []Effect {
	folder, _ := path.Split(path.Clean("/" + r.URL.Path))
	return []Effect{{
		Kind: store.Delete, What: "sends DELETE to " + r.site() + r.URL.Path + shownQuery(r),
		Scope: "DELETE of anything directly in " + r.site() + folder, action: http.MethodDelete,
	}}
}

// shownQuery leaves out the values that may be credentials.
func shownQuery(r *Request) string {
	if r.URL.RawQuery == "" {
		return ""
	}
	pairs := strings.Split(r.URL.RawQuery, "&")
	for i, pair := range pairs {
		name, _, _ := strings.Cut(pair, "=")
		if plain, _ := url.QueryUnescape(name); hasWord(plain, "key apikey token secret password auth sig signature credential code jwt") {
			pairs[i] = name + "=[secret]"
		}
	}
	return "?" + strings.Join(pairs, "&")
}
