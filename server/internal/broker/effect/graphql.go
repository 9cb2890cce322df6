package effect

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"strings"

	"github.com/vektah/gqlparser/v2/ast"
	"github.com/vektah/gqlparser/v2/parser"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/store"
)

const (
	mutationAction = "mutation "
	// A request with more than maxDeletions counts as unreadable. Only maxArguments values of each are looked at for its target.
	maxDeletions, maxArguments = 100, 1000
)

var (
	graphQLPath  = lazy.Regexp(`(?i)/(?:graphql|gql)(?:\.\w+|/v\d\w*)?/*$`)
	graphQLStart = lazy.Regexp(`^[\s\[]*\{\s*"(?:query|operationName|variables|extensions)"`)
	mutationText = lazy.Regexp(`^\s*mutation\s*\w*\s*[({]`)
)

func isGraphQL(r *Request) bool {
	// A file that is uploaded under such a name is no query.
	named := r.Method != http.MethodPut && (graphQLPath().MatchString(r.URL.Path) || at("graphql.* gql.* api.monday.com")(r))
	return named || r.mediaType() == "application/graphql"
}

// startsLikeGraphQL finds a server at any other path, by a few bytes of a body that is no stream.
func startsLikeGraphQL(r *Request) bool {
	if r.mediaType() != "application/json" || r.Length <= 0 {
		return false
	}
	start, _ := io.ReadAll(io.LimitReader(r.body(), 64))
	return graphQLStart().Match(start)
}

func readGraphQL(r *Request, _ string) (effects []Effect) {
	calls, err := graphQLCalls(r)
	parsed := err == nil
	// Many a search takes a "query" too.
	meant := isGraphQL(r)
	for _, call := range calls {
		parsed = parsed && (len(call.values("query")) > 0 || r.Method == http.MethodGet)
		names := call.values("operationName")
		for _, query := range call.values("query") {
			meant = meant || mutationText().MatchString(query)
			const maxTokens = 100_000
			document, err := parser.ParseQueryWithTokenLimit(&ast.Source{Input: query}, maxTokens)
			if err != nil || len(document.Operations) == 0 {
				parsed = false
				continue
			}
			for _, deletion := range deletions(document, names) {
				if len(effects) == maxDeletions {
					return []Effect{unreadable(r, "a GraphQL request")}
				}
				effects = append(effects, mutates(r, deletion, call))
			}
		}
	}
	if !parsed && meant {
		e := unreadable(r, "a GraphQL request")
		e.Scope = "any GraphQL request to " + r.site() + " that cannot be read"
		effects = append(effects, e)
	}
	return effects
}

// graphQLCalls returns the fields of each call of a batch.
func graphQLCalls(r *Request) (calls []fields, err error) {
	inURL, err := r.queryFields()
	if r.Length == 0 || err != nil {
		return []fields{inURL}, err
	}
	var body fields
	switch r.mediaType() {
	case "application/graphql":
		var text []byte
		text, err = io.ReadAll(r.body())
		body = fields{{[]string{"query"}, string(text)}}
	case multipartForm:
		form, _ := r.multipartFields()
		body, err = jsonFields(strings.NewReader(strings.Join(form.values("operations"), "")))
	default:
		body, err = jsonFields(r.body())
		// curl calls any body a form.
		if len(body) == 0 && r.mediaType() == encodedForm {
			body, err = formFields(r.body())
		}
	}
	if !body.has("0") || body.has("query") {
		return []fields{append(body, inURL...)}, err
	}
	if inURL.has("query") || inURL.has("operationName") {
		return []fields{inURL}, errors.New("a batch has a call in its address too")
	}
	for _, f := range body[1:] {
		if len(f.path) == 1 {
			calls = append(calls, nil)
		}
		calls[len(calls)-1] = append(calls[len(calls)-1], field{f.path[1:], f.value})
	}
	return calls, err
}

// deletions looks at every mutation, unless one name chooses among the operations.
func deletions(document *ast.QueryDocument, names []string) (found []*ast.Field) {
	chosen := len(names) == 1 && names[0] != "" && document.Operations.ForName(names[0]) != nil
	type visit struct {
		fragment string
		top      bool
	}
	seen := map[visit]bool{}
	fragments := map[string]ast.SelectionSet{}
	for _, fragment := range document.Fragments {
		fragments[fragment.Name] = append(fragments[fragment.Name], fragment.SelectionSet...)
	}
	var walk func(ast.SelectionSet, bool)
	walk = func(selections ast.SelectionSet, top bool) {
		for _, selection := range selections {
			switch s := selection.(type) {
			case *ast.Field:
				// Below the top, some schemas have more mutations, and all have results such as viewerCanDelete.
				acts := top || len(s.Arguments) > 0 || among(s.Name, deletingWords)
				if acts && hasWord(s.Name, deletingWords) && !among(s.Name, harmlessMutations) {
					found = append(found, s)
				} else {
					walk(s.SelectionSet, false)
				}
			case *ast.InlineFragment:
				walk(s.SelectionSet, top)
			case *ast.FragmentSpread:
				if seen[visit{s.Name, top}] {
					continue
				}
				seen[visit{s.Name, top}] = true
				walk(fragments[s.Name], top)
			}
		}
	}
	for _, operation := range document.Operations {
		if operation.Operation == ast.Mutation && (!chosen || operation.Name == names[0]) {
			walk(operation.SelectionSet, true)
		}
	}
	return found
}

func mutates(r *Request, mutation *ast.Field, call fields) Effect {
	const maxName = 256
	given := arguments{variables: map[string]fields{}}
	for _, f := range call {
		if len(f.path) > 1 && f.path[0] == "variables" && len(f.path[1]) <= maxName && len(given.variables[f.path[1]]) < maxArguments {
			given.variables[f.path[1]] = append(given.variables[f.path[1]], f)
		}
	}
	for _, argument := range mutation.Arguments {
		given.add(argument.Name, argument.Value)
	}
	targets := given.found.identifiers()
	return Effect{
		Kind: store.Delete, What: "deletes " + cmp.Or(listed(targets), "something") + " at " + r.site() + " with the GraphQL mutation " + mutation.Name,
		Scope: "any " + mutation.Name + " at " + r.site(), action: mutationAction + mutation.Name, targets: targets,
	}
}

// arguments collects a mutation's values, with its variables filled in.
type arguments struct {
	variables map[string]fields
	found     fields
}

func (a *arguments) add(name string, value *ast.Value) {
	switch {
	case len(a.found) >= maxArguments:
	case value.Kind == ast.Variable:
		for _, f := range a.variables[value.Raw] {
			a.found = append(a.found, field{append([]string{name}, f.path[2:]...), f.value})
		}
	default:
		a.found = append(a.found, field{[]string{name}, value.Raw})
		for _, child := range value.Children {
			a.add(cmp.Or(child.Name, name), child.Value)
		}
	}
}
