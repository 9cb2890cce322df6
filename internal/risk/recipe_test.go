package risk

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// asSaved returns files as they are, and as an editor on Windows saves them.
func asSaved(files map[string]string) []map[string]string {
	windows := map[string]string{}
	for name, text := range files {
		windows[name] = "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n")
	}
	return []map[string]string{files, windows}
}

var packages = map[string]string{
	"package.json": `{"version": "1.2.0", "workspaces": ["apps/*"], "scripts": {
		"test": "$(which jest) --ci; eval \"$X\"; ./missing.sh", "build": "rimraf dist \"$OUT/lib\" && tsc > log", "clean": "rm -rf src $(cat list)",
		"db:reset": "prisma migrate reset", "db:seed": "node seed.js", "fresh": "npm run db:reset && npm run db:seed", "all": "run-s db:*",
		"preship": "git push origin v$npm_package_version", "ship": "true", "stop": "true", "poststop": "docker compose down -v",
		"tf": "terraform", "postversion": "git push --tags", "loop": "npm run loop; npm run loop", "odd": 5, "both": "concurrently npm:db:*",
		"ci": "if [ -n \"$CI\" ]; then npm publish; fi", "nuke": "rm -rf ~", "forget": "rm ~/notes ~/absent"}}`,
	"apps/web/package.json": `{"name": "@a/web", "scripts": {"release": "vercel --prod", "postinstall": "git push"}}`,
	"apps/api/package.json": `{"name": "@a/api", "scripts": {"release": "tsc"}}`,
	"composer.json":         `{"scripts": {"fresh": ["A\\B::c", "@php artisan migrate:fresh"], "again": "@fresh", "test": "phpunit"}}`,
	"deno.jsonc":            "{\n// tasks\n\"tasks\": {\"out\": \"git push\", \"all\": {\"command\": \"true\", \"dependencies\": [\"out\"]},}}",
}

func TestPackageScriptsAreFollowed(t *testing.T) {
	for _, files := range asSaved(packages) {
		each(t, files, Ask, `
			npm run db:reset · npm run-script -s db:reset · pnpm db:reset · pnpm run db:reset · yarn db:reset · bun run db:reset · bun db:reset · npm run fresh
			npm run all · npm run both · cd src; npm run db:reset · cd /; npm --prefix ~/p run db:reset · cd /; npm run db:reset --prefix ~/p · cd /; pnpm -C ~/p db:reset
			cd /; yarn --cwd ~/p db:reset · node --run db:reset · deno task db:reset · doppler run -- npm run db:reset`,
			"this drops the data of a database (in package.json, script db:reset)")
		each(t, files, Ask, `npm run ship`, "pushes v1.2.0 to origin (in package.json, script preship)")
		each(t, files, Ask, `
			npm run release -w @a/web · npm run release --workspace=apps/web · npm run release --workspaces · npm -ws run release · pnpm -r release
			pnpm --filter web run release · pnpm run -r release · yarn workspace @a/web release · yarn workspaces foreach -A run release · turbo run release · lerna run release`,
			"(in apps/web/package.json, script release)")
		each(t, files, Ask, `
			npm stop · npm run tf -- destroy · yarn tf destroy · npm version patch · CI=1 npm run ci · npm run nuke · cd apps/web; npm ci
			composer fresh · composer run-script again · deno task all`)
		each(t, files, Review, `npm run forget`, "deletes "+home+"/notes")
		each(t, files, Run, `
			npm test · npm t · npm run build · npm run clean · yarn build · npm run · npm run missing · npm run tf -- plan · npm run ci · npm run loop · npm run odd
			npm run ship --ignore-scripts · npm version · npm install · cd apps/web; npm install a · npm run release -w @a/api · npm db:reset · composer test · ssh h npm run db:reset`)
	}
	each(t, map[string]string{"package.json": `{"scripts": {"test": `}, Run, `npm test`)
	each(t, map[string]string{"pnpm-workspace.yaml": "packages:\n  - 'libs/**'\n", "libs/a/b/package.json": `{"scripts": {"out": "npm publish"}}`}, Ask, `pnpm -r out`)
}

var makefiles = map[string]string{
	"Makefile": `include common.mk
.PHONY: all clean release
OBJECTS = $(patsubst %.c,%.o,$(wildcard *.c))
GIT ?= git
REMOTE := origin# where it goes
FLAGS = --quiet
FLAGS += --force
TOOL := $(shell command -v podman || echo docker)
export STAGE = prod

all: build
build: $(OBJECTS) | out ; $(TOOL) build . > log
	$(shell cat flags) ./missing.sh; for f in $^; do cp $$f out; done
test:
	@if [ -n "$$CI" ]; then git push; fi
ifeq ($(PUBLISH),yes)
	npm publish
else ifdef UPLOAD
	twine upload dist/*
else
	@echo "git push"
endif
clean:
	-$(RM) -r src $(OBJECTS) $(UNSET)/lib out$(EXE) $(shell find . -name x)/* /usr/local/bin/a

	# git push
push: build
	@$(GIT) push $(FLAGS) \
		$(REMOTE) main
release: test push
again:
	$(MAKE) push
infra:
	$(MAKE) -C infra
deploy-%:
	kubectl delete namespace $*
staged:
	sh -c 'kubectl delete namespace $$STAGE'
mirror: REMOTE = backup
mirror: push
canned:
	$(call send,v1)
accident:
	rm -rf $(BUILD)/*
loop: loop
	$(MAKE) loop loop2
`,
	"common.mk":      "define send\n\t@echo sending\n\t@git push origin $(1)\nendef\n",
	"infra/Makefile": ".DEFAULT_GOAL := down\nplan:\n\tterraform plan\ndown:\n\tterraform destroy\n",
	"generated.mk":   "-include absent.mk\nclean:\n\trm -rf $(BUILD)/*\n",
}

func TestMakefilesAreFollowed(t *testing.T) {
	for _, files := range asSaved(makefiles) {
		each(t, files, Ask, `make push · make release · make -j 4 -s release · make again · gmake ./push · cd /; make -C ~ -C p push · make -j$(nproc) push`,
			"this replaces the branch main on origin (in Makefile, target push)")
		each(t, files, Ask, `make again REMOTE=backup · make mirror`, "main on backup")
		each(t, files, Ask, `make infra · make -C infra · make -f infra/Makefile`, "(in infra/Makefile, target down)")
		each(t, files, Ask, `make deploy-prod · make staged`, "namespace prod")
		each(t, files, Ask, `make canned`, "pushes v1 to origin")
		each(t, files, Ask, `make test PUBLISH=yes · UPLOAD=1 make test · CI=1 make test · make accident`)
		each(t, files, Run, `
			make · make all · make test · make clean · make -j 8 · make -n push · make --dry-run release · make push GIT=echo · make -C infra plan
			make missing · make loop · make $(pick) · make -f generated.mk clean · make accident BUILD=src · cd src; make push`)
	}
}

var justfiles = map[string]string{
	"justfile": `import 'more.just'
mod infra
alias r := release
remote := env("REMOTE", "ori" + "gin")
commit := ` + "`git rev-parse HEAD`" + `

# The first is the default.
build:
    {{commit}} --fast
    rm -rf src {{commit}}/*

[confirm("Sure?")]
@push branch="main" *flags:
    -git push {{flags}} {{remote}} \
      {{ branch }}

release: build && (push "main" "--force")

drop $NAME:
    #!/usr/bin/env bash
    if true; then
        kubectl delete namespace "$NAME"
    fi

python:
    #!/usr/bin/env python3
    git push

loop: loop
`,
	"more.just":      "out:\n\tnpm publish\n",
	"infra/mod.just": "down:\n  terraform destroy\n",
}

func TestJustfilesAreFollowed(t *testing.T) {
	for _, files := range asSaved(justfiles) {
		each(t, files, Ask, `just release · just r · just build release · just push main -f · cd src; just release · cd /; just -f ~/p/justfile release`,
			"this replaces the branch main on origin (in justfile, recipe push)")
		each(t, files, Ask, `just remote=up push · just --set remote up push · REMOTE=up just push`, "pushes the branch main to up")
		each(t, files, Ask, `just drop prod`, "namespace prod")
		each(t, files, Ask, `just out · just infra down · just infra::down`, "just, recipe")
		each(t, files, Run, `just · just build · just --list · just -n release · just --show push · just python · just loop · just missing · just push main --dry-run`)
	}
}

func TestARecipeSavesOnlyTheRealFilesThatItIsKnownToDestroy(t *testing.T) {
	for _, command := range []string{"make clean", "npm run clean", "just build"} {
		files := map[string]map[string]string{"make": makefiles, "npm": packages, "just": justfiles}[strings.Fields(command)[0]]
		if report := check(t, among(files, command, project), Review); !slices.Equal(report.Targets, []string{project + "/src"}) {
			t.Errorf("%s saves %q", command, report.Targets)
		}
	}
	check(t, among(makefiles, "make", project), Run)
	check(t, among(packages, "npm test", project), Run)
}

func TestARecipesCommandsAreIndirectAndLeaveNoDoubt(t *testing.T) {
	request := among(makefiles, "make push")
	report := Analyze(request)
	pushes := func(c Command) bool { return slices.Contains(c.Argv, "--force") && c.InFile && c.Indirect }
	if !report.Complete || !slices.ContainsFunc(report.Commands, pushes) || slices.ContainsFunc(report.Commands, func(c Command) bool { return c.Program == "" }) {
		t.Errorf("got %+v", report)
	}
	request = among(nil, "doppler run -- yarn build")
	if commands, complete := Commands(request); len(commands) != 1 || !complete {
		t.Errorf("a rule would have to allow %+v", commands)
	}
}

func TestARecipePastALimitIsLeftQuicklyAndHidesNothingAfterIt(t *testing.T) {
	var doubling, targets, sums strings.Builder
	for i := range 60 {
		fmt.Fprintf(&doubling, "V%d = $(V%d) $(V%[2]d)\n", i, i+1)
		fmt.Fprintf(&sums, "v%d := v%d + v%[2]d\n", i, i+1)
	}
	for i := range 30_000 {
		fmt.Fprintf(&targets, "all: t%d\nt%[1]d:\n\tcc\n", i)
	}
	for name, files := range map[string]map[string]string{
		"doubling":  {"Makefile": doubling.String() + "all:\n\techo $(V0)\n", "justfile": sums.String() + "all:\n echo {{v0}}\n"},
		"including": {"Makefile": "include Makefile Makefile\n", "justfile": "import 'justfile'\nimport 'justfile'\n"},
		"nesting":   {"Makefile": "all:\n\t" + strings.Repeat("$(", 400_000), "justfile": "all:\n {{" + strings.Repeat("(", 400_000)},
		"slashes":   {"Makefile": strings.Repeat("\\\n", 400_000), "justfile": "all:\n " + strings.Repeat("{{", 400_000)},
		"stems":     {"Makefile": "all: a" + strings.Repeat("x", 300_000) + "\na%:" + strings.Repeat(" b%", 100_000) + "\n\tcc\n"},
		"many":      {"Makefile": targets.String()},
		"long":      {"Makefile": "all:\n\tgit push\n" + strings.Repeat("#\n", 600_000)},
	} {
		files["package.json"] = `{"scripts": {"out": "npm publish"}}`
		start := time.Now()
		check(t, among(files, "make; just"), Run)
		check(t, among(files, "make; just; npm run out"), Ask, "script out")
		if took := time.Since(start); took > 10*time.Second {
			t.Errorf("%s took %v", name, took)
		}
	}
}

func FuzzRecipes(f *testing.F) {
	for _, files := range []map[string]string{makefiles, justfiles, packages} {
		for _, text := range files {
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		files := map[string]string{"Makefile": text, "justfile": text, "package.json": text, "deno.json": text}
		report := Analyze(among(files, "make all push clean canned; just release drop a; npm run all -ws; deno task all"))
		if !report.Complete {
			t.Errorf("got %+v", report.Findings)
		}
	})
}

func BenchmarkRecipes(b *testing.B) {
	for command, files := range map[string]map[string]string{"make clean": makefiles, "npm run build": packages, "just": justfiles} {
		request := among(files, command)
		b.Run(command, func(b *testing.B) {
			for b.Loop() {
				Analyze(request)
			}
		})
	}
}
