package toolconf

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/BurntSushi/toml"
	"go.yaml.in/yaml/v3"
)

// TOML cleans a file of cargo or uv.
func TOML(c *Cleaner, text string) ([]byte, error) {
	var tree map[string]any
	if _, err := toml.Decode(text, &tree); err != nil {
		syntax, _ := errors.AsType[toml.ParseError](err)
		return nil, errLine(syntax.Position.Line - 1)
	}
	if c.Stand != nil {
		c.cargoLogins(tree)
	}
	c.table(tree)
	var out strings.Builder
	encoder := toml.NewEncoder(&out)
	encoder.Indent = ""
	if encoder.Encode(tree) != nil {
		return nil, errors.New("it cannot be written as TOML again")
	}
	return []byte(out.String()), nil
}

// YAML cleans a file of Yarn 2 and later, or of pnpm.
func YAML(c *Cleaner, text string) ([]byte, error) { return c.yaml(text, c.yarnLogins) }

func (c *Cleaner) yaml(text string, fakeLogins func(map[string]any)) ([]byte, error) {
	var tree map[string]any
	if yaml.Unmarshal([]byte(text), &tree) != nil {
		return nil, errors.New("it is not a YAML mapping")
	}
	fakeLogins(tree)
	c.table(tree)
	if len(tree) == 0 {
		return nil, nil
	}
	return yaml.Marshal(tree)
}

func (c *Cleaner) table(tree map[string]any) {
	for _, key := range sortedKeys(tree) {
		value := tree[key]
		if variables, ok := value.(map[string]any); ok && key == "env" {
			cleanVariables(variables)
			continue
		}
		delete(tree, key)
		if value, kept := c.node(key, value); kept {
			tree[cleanKey(key)] = value
		}
	}
}

// cleanKey takes a key that may be a registry's URL, with or without its scheme.
func cleanKey(key string) string {
	if strings.HasPrefix(key, "//") {
		return CleanURLs("x:" + key)[2:]
	}
	return CleanURLs(key)
}

func (c *Cleaner) node(key string, node any) (any, bool) {
	switch node := node.(type) {
	case nil, bool, standIn:
		return node, true
	case string:
		return c.Setting(key[strings.LastIndexByte(key, ':')+1:], node)
	case map[string]any:
		c.table(node)
		return node, !c.leavesOutTable(key)
	case map[any]any:
		named := map[string]any{}
		for name, value := range node {
			named[fmt.Sprint(name)] = value
		}
		return c.node(key, named)
	case []map[string]any:
		for _, table := range node {
			c.table(table)
		}
		return node, true
	case []any:
		// In a command's words, a secret's label is the word before it.
		if words := fmt.Sprintln(node...); secretLabel().MatchString(CleanURLs(words)) && !slices.ContainsFunc(node, isTable) {
			c.Logins++
			return []any{Withheld}, true
		}
		for i := range node {
			var kept bool
			node[i], kept = c.node(key, node[i])
			if !kept {
				return nil, false
			}
		}
		return node, true
	}
	return node, !isLogin(key, fmt.Sprint(node))
}

func isTable(node any) bool {
	_, is := node.(map[string]any)
	return is
}

// cleanVariables takes cargo's [env], whose entries are a text or a table with a value.
func cleanVariables(variables map[string]any) {
	for name, entry := range variables {
		if table, ok := entry.(map[string]any); ok {
			table["value"] = variable(name, fmt.Sprint(table["value"]))
		} else {
			variables[name] = variable(name, fmt.Sprint(entry))
		}
	}
}
