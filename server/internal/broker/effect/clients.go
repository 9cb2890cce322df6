package effect

import (
	"bytes"
	"cmp"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/parcai/parcai/store"
)

const pyPIAddress = "-r --repo --repository --index --publish-url --repository-url"

var clients = []client{
	{"curl", "-X -H -d -u -o -A -b -c -e -F -m -w -x -T -K -E -D --request --header --data --data-raw --data-binary --json --referer --proxy", describeURLs},
	{"wget http https xh xhs", "--method --header --referer", describeURLs},
	{"gh", "-X -H -f -F -q -t -R -e -o -a -b --method --header --field --raw-field --jq --template --input --hostname --repo --env --org --app --body --comment", describeGh},
	{"aws", awsOptions, describeAWS},
	{"npm pnpm yarn bun", "-w -C -F --workspace --filter --prefix --dir --cwd --registry --tag --access --otp --loglevel --userconfig", describeNpm},
	{"lerna changeset semantic-release release-it np", "--registry", releases(npmPublish, "--registry")},
	{"twine", "-r -u -p -c --repository --repository-url --username --password --comment --cert --config-file", describeTwine},
	{"uv poetry hatch flit pdm rye maturin", pyPIAddress, publishesOne(pyPIPublish, "publish upload", pyPIAddress)},
	{"cargo", "-p -Z -C --package --registry --index --token --manifest-path --version --vers --config", describeCargo},
	{"gem", "--host", func(l commandLine) []Consent {
		return append(publishesOne(gemPublish, "push", "--host")(l), publishesOne(gemYank, "yank", "--host")(l)...)
	}},

	// The prompt for these says that they destroy what they have deployed, which is many things.
	{"terraform tofu terragrunt pulumi cdk", "", destroysStack("destroy")},
	{"sam serverless sls sst", "", destroysStack("delete remove")},
	// The prompt for these names one thing.
	{"vercel", "", deletesOneAt("api.vercel.com")},
	{"heroku", "", deletesOneAt("api.heroku.com")},
	{"netlify", "", deletesOneAt("api.netlify.com")},
	{"fly flyctl", "", deletesOneAt("api.fly.io api.machines.dev")},
	{"wrangler", "", deletesOneAt("api.cloudflare.com")},
	{"supabase", "", deletesOneAt("api.supabase.com")},
	{"doctl", "", deletesOneAt("api.digitalocean.com")},
	{"hcloud", "", deletesOneAt("api.hetzner.cloud")},
}

func destroysStack(verbs string) func(commandLine) []Consent {
	return func(l commandLine) []Consent {
		if _, found := l.after(verbs); !found && !slices.Contains(l.Args, "-destroy") {
			return nil
		}
		// The requests do not show which of them belong to a part of the stack.
		if slices.ContainsFunc(l.Args, matcher(`-t|--?(?:target|exclude).*`)) {
			return nil
		}
		return []Consent{{covers: func(e Effect) bool { return e.request.AWSService != "" }}}
	}
}

// deletesOneAt covers the thing that follows the verb, where the request has the same name for it.
func deletesOneAt(hosts string) func(commandLine) []Consent {
	return func(l commandLine) []Consent {
		verb := slices.IndexFunc(l.Args, func(word string) bool { return hasWord(word, deletingWords+" rm") })
		if verb < 0 || verb+1 == len(l.Args) {
			return nil
		}
		name := l.Args[verb+1]
		return []Consent{{once: true, covers: func(e Effect) bool {
			named := slices.Equal(e.targets, []string{name}) || e.isDelete() && hasPlainPath(e.request) && path.Base(e.request.URL.Path) == name
			return e.Kind == store.Delete && at(hosts)(e.request) && named
		}}}
	}
}

// does covers some actions at a server, on a target that passes a test. That may be nil.
func does(once bool, address string, target func(string) bool, actions ...string) []Consent {
	return []Consent{{once: once, covers: func(e Effect) bool {
		return slices.Contains(actions, e.action) && e.request.goesTo(address) && (target == nil || target(e.targets[0]))
	}}}
}

func is(name string) func(string) bool { return func(target string) bool { return target == name } }

func releases(action, addressOptions string) func(commandLine) []Consent {
	return func(l commandLine) []Consent { return does(false, l.value(addressOptions), nil, action) }
}

func publishesOne(action, subcommands, addressOptions string) func(commandLine) []Consent {
	return func(l commandLine) []Consent {
		if _, found := l.after(subcommands); !found {
			return nil
		}
		return does(true, l.value(addressOptions), nil, action)
	}
}

// describeURLs covers a DELETE of each URL, and the mutations that the command spells out.
func describeURLs(l commandLine) (all []Consent) {
	deletes := strings.EqualFold(l.value("-X --request --method"), http.MethodDelete) || len(l.operands) > 0 && strings.EqualFold(l.operands[0], http.MethodDelete) ||
		slices.ContainsFunc(l.options, func(f field) bool { return hasWord(f.value, "method") && strings.HasSuffix(f.value, http.MethodDelete) })
	for _, word := range append(l.operands, l.options.values("--url")...) {
		address, secure := strings.CutPrefix(word, "https://")
		if !secure {
			continue
		}
		address, _, _ = strings.Cut(address, "#")
		authority, rest, _ := strings.Cut(address, "/")
		isMeant := matcher(l.pattern(decoded("/" + rest)))
		all = append(all, Consent{covers: func(e Effect) bool {
			return e.request.goesTo("https://"+authority) && isMeant(e.request.pathAndQuery()) && (deletes && e.isDelete() || l.spellsOut(e))
		}})
	}
	return all
}

func (e Effect) isDelete() bool { return slices.Contains(e.request.methods(), http.MethodDelete) }

func (l commandLine) spellsOut(e Effect) bool {
	name, isMutation := strings.CutPrefix(e.action, mutationAction)
	return isMutation && slices.ContainsFunc(l.Args, matcher(`.*\b`+name+`\b.*`))
}

func describeNpm(l commandLine) []Consent {
	registry, several := l.value("--registry"), l.has("-w -r -F --workspace --workspaces --recursive --filter") || slices.Contains(l.Args, "-ws") || slices.Contains(l.operands, "foreach")
	var here func(string) bool
	if !several && !l.has("-C --prefix --dir --cwd") && !slices.Contains(l.operands, "workspace") {
		if manifest, err := jsonFields(bytes.NewReader(l.Read("package.json"))); err == nil && manifest.has("name") {
			here = is(manifest.first("name"))
		}
	}
	// named reads an operand such as @acme/left-pad@1.2.0.
	named := func(specs []string) (target func(string) bool, version string) {
		if len(specs) == 0 || specs[0] == "" {
			return here, ""
		}
		name, version, _ := strings.Cut(specs[0][1:], "@")
		return is(specs[0][:1] + name), version
	}
	if rest, found := l.after("publish"); found {
		if len(rest) > 0 && rest[0] != "." {
			here = nil
		}
		return does(!several, registry, here, npmPublish)
	}
	if rest, found := l.after("unpublish"); found {
		target, version := named(rest)
		// Only with --force does npm remove the last version, and with it the package.
		if version == "" || l.has("-f --force") {
			return slices.Concat(does(true, registry, target, npmUnlist, npmUnpublishAll), does(true, registry, target, npmUnpublish))
		}
		return slices.Concat(does(true, registry, target, npmUnlist), does(true, registry, target, npmUnpublish))
	}
	if rest, found := l.after("deprecate"); found {
		target, _ := named(rest)
		return does(true, registry, target, npmChange)
	}
	if rest, found := l.after("rm remove"); found && slices.Contains(l.operands, "dist-tag") {
		target, _ := named(rest)
		return does(true, registry, target, npmUntag)
	}
	return nil
}

// describeTwine covers the projects that the files are named for, and one for each that is a pattern.
func describeTwine(l commandLine) (all []Consent) {
	files, found := l.after("upload")
	if !found {
		return nil
	}
	normal := strings.NewReplacer("-", "_", ".", "_")
	for _, file := range files {
		base := normal.Replace(strings.ToLower(path.Base(file)))
		target := func(name string) bool { return strings.HasPrefix(base, normal.Replace(strings.ToLower(name))+"_") }
		if strings.ContainsAny(file, "*?[$`") {
			target = nil
		}
		all = append(all, does(true, cmp.Or(l.value("--repository-url"), l.value("-r --repository")), target, pyPIPublish)...)
	}
	return all
}

func describeCargo(l commandLine) (all []Consent) {
	registry := l.value("--registry")
	if l.has("--index") {
		registry = "another" // An index is not at its registry's own address.
	}
	if rest, found := l.after("yank"); found {
		crate, version, _ := strings.Cut(append(rest, "")[0], "@")
		version = cmp.Or(version, l.value("--version --vers"))
		return does(true, registry, matcher(cmp.Or(l.pattern(crate), `[^/]+`)+"/"+l.pattern(version)), cargoYank)
	}
	if _, found := l.after("publish release"); !found || l.has("-n") {
		return nil
	}
	for _, crate := range append(l.options.values("-p"), l.options.values("--package")...) {
		all = append(all, does(true, registry, is(crate), cargoPublish)...)
	}
	if len(all) == 0 {
		return does(!l.has("--workspace"), registry, nil, cargoPublish)
	}
	return all
}
