// Package rules knows what Unix and cross-platform programs destroy, and what they run.
// It decides from a call alone, and reads only the files that the call offers.
//
// A program with no rule gets two general ones: service looks for a verb that removes or
// publishes, and Guess for a command among its words.
package rules

import (
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/risk/script"
)

// Effects returns what the call itself would destroy. What it runs is left to Inner.
func Effects(call script.Call) []script.Effect {
	name := family(call)
	if rule := effectRules()[name]; rule != nil {
		return rule(call)
	}
	if innerRules()[name] != nil && roles()[name] != local {
		return nil
	}
	return service(call)
}

// Inner returns the commands and scripts that the call runs.
func Inner(call script.Call) []script.Inner {
	if len(call.Argv) == 0 || call.Function {
		return nil
	}
	var found []script.Inner
	name := family(call)
	first, rule := call.Argv[0], innerRules()[name]
	switch {
	case rule != nil:
		found = rule(call)
	case effectRules()[name] == nil && !strings.HasSuffix(name, ".sh"), roles()[name] == client:
		found = Guess(call)
	}
	// A project's own script may have the name of a known program.
	if strings.Contains(first.Text, "/") && (rule == nil || first.Text[0] != '/') {
		found = append(found, script.Inner{File: new(first), Args: call.Argv})
	}
	return found
}

var (
	effectRules func() map[string]func(script.Call) []script.Effect
	innerRules  func() map[string]func(script.Call) []script.Inner
)

// The general rules look programs up in the tables that name them, which Go allows no initialiser.
func init() { effectRules, innerRules = sync.OnceValue(effectTable), sync.OnceValue(innerTable) }

func effectTable() map[string]func(script.Call) []script.Effect {
	return map[string]func(script.Call) []script.Effect{
		"rm": rm, "grm": rm, "rmdir": rm, "unlink": rm, "rimraf": rimraf, "del-cli": rimraf,
		"find": findEffects, "gfind": findEffects, "shred": shred, "truncate": truncate, "dd": dd,
		"chmod": chmod, "chown": chown, "chgrp": chown, "rsync": rsync, "tar": tar, "gtar": tar,
		"mv": mv, "cp": cp, "tee": tee,

		"mkfs": mkfs, "mke2fs": mkfs, "mkswap": mkfs, "mkdosfs": mkfs, "mkntfs": mkfs, "newfs": mkfs,
		"wipefs": wipefs, "blkdiscard": blkdiscard, "parted": parted, "sgdisk": sgdisk, "diskutil": diskutil,
		"fdisk": fdisk, "sfdisk": fdisk, "gdisk": fdisk, "cfdisk": fdisk,
		"cryptsetup": cryptsetup.effects, "zfs": zfs.effects, "zpool": zfs.effects,
		"lvremove": lvm.effects, "vgremove": lvm.effects, "pvremove": lvm.effects,

		"git": gitEffects, "git-filter-repo": filterRepo, "gh": gh, "glab": gh,
		"hg": vcs.effects, "jj": vcs.effects, "sl": vcs.effects, "svn": subversion.effects,

		"npm": npm.effects, "pnpm": npm.effects, "yarn": npm.effects, "bun": npm.effects,
		"deno": publisher.effects, "twine": publisher.effects, "composer": publisher.effects,
		"cargo": cargo.effects, "gem": gem.effects, "nuget": gem.effects, "pod": pod.effects,
		"dart": pub.effects, "flutter": pub.effects, "dotnet": dotnet.effects, "goreleaser": goreleaser,
		"semantic-release": releaser.effects, "release-it": releaser.effects, "np": releaser.effects, "gh-pages": releaser.effects,
		"mvn": maven.effects, "mvnw": maven.effects, "gradle": gradle.effects, "gradlew": gradle.effects,

		"terraform": terraform.effects, "tofu": terraform.effects, "terragrunt": terraform.effects,
		"pulumi": pulumi.effects,
		"docker": docker.effects, "podman": docker.effects, "nerdctl": docker.effects,
		"docker-compose": compose.effects, "podman-compose": compose.effects,
		"kubectl": kubectl.effects, "oc": kubectl.effects, "helm": helm.effects, "helmfile": helm.effects,
		"aws": aws, "gsutil": gsutil.effects, "rclone": rclone, "bq": bq, "vault": vault.effects, "bao": vault.effects, "nsupdate": nsupdate,
		"heroku": heroku.effects, "vercel": vercel.effects, "netlify": netlify.effects, "wrangler": wrangler,
		"firebase": firebase.effects, "supabase": supabase.effects, "railway": railway.effects,
		"curl": curl, "wget": wget, "http": httpie, "https": httpie, "xh": httpie,

		"psql": psql.effects, "pgcli": psql.effects, "mysql": mysql.effects, "mariadb": mysql.effects,
		"mycli": mysql.effects, "clickhouse": clickhouse.effects, "clickhouse-client": clickhouse.effects,
		"sqlcmd": sqlcmd.effects, "cqlsh": cqlsh.effects, "cockroach": cqlsh.effects,
		"sqlite3": sqlite, "duckdb": sqlite, "mongosh": mongo, "mongo": mongo, "redis-cli": redis, "valkey-cli": redis,
		"dropdb": dropdb.effects, "dropuser": dropdb.effects, "mysqladmin": mysqladmin.effects,
		"pg_restore": pgRestore.effects, "mongorestore": mongoRestore.effects,

		"rails": rails.effects, "rake": rails.effects, "prisma": prisma, "mix": mix.effects,
		"django-admin": django.effects, "django": django.effects, "manage.py": django.effects,
		"artisan": artisan.effects, "console": doctrine.effects, "alembic": alembic.effects, "flask": flask.effects,
		"sequelize": sequelize.effects, "sequelize-cli": sequelize.effects, "knex": knex.effects,
		"typeorm": typeorm.effects, "typeorm-ts-node-commonjs": typeorm.effects, "typeorm-ts-node-esm": typeorm.effects,
		"mikro-orm": typeorm.effects, "drizzle-kit": drizzle.effects, "flyway": flyway.effects, "liquibase": flyway.effects,
		"diesel": migrator.effects, "sqlx": migrator.effects, "dbmate": migrator.effects, "migrate": migrator.effects,
		"wp": migrator.effects, "python": interpreted, "php": interpreted,

		"sh": opaque, "bash": opaque, "dash": opaque, "ash": opaque, "ksh": opaque, "mksh": opaque, "zsh": opaque,
	}
}

func innerTable() map[string]func(script.Call) []script.Inner {
	return map[string]func(script.Call) []script.Inner{
		"sh": shell, "bash": shell, "dash": shell, "ash": shell, "ksh": shell, "mksh": shell, "zsh": shell,
		"sudo": sudo, "doas": doas.inner, "su": su, "runuser": su, "env": env, "script": typescript,
		"busybox": plain.inner, "toybox": plain.inner, "builtin": plain.inner, "nohup": plain.inner,
		"setsid": plain.inner, "unbuffer": plain.inner, "fakeroot": plain.inner, "chronic": plain.inner,
		"noglob": plain.inner, "valgrind": plain.inner, "shx": plain.inner, "cross-env": env,
		"command": command.inner, "exec": execute.inner, "nice": nice.inner, "ionice": ionice.inner,
		"time": timer.inner, "timeout": timeout.inner, "gtimeout": timeout.inner, "stdbuf": stdbuf.inner,
		"taskset": taskset.inner, "chrt": taskset.inner, "gosu": gosu.inner, "su-exec": gosu.inner,
		"strace": strace.inner, "ltrace": strace.inner, "xvfb-run": xvfb.inner, "sshpass": sshpass.inner,
		"caffeinate": caffeinate.inner, "unshare": unshare.inner, "dotenv": dotenv.inner,
		"flock": flock, "chroot": chroot, "watch": watch,

		"npx": npx, "bunx": npx, "pnpx": npx, "npm": nodeRun, "pnpm": nodeRun, "yarn": nodeRun, "bun": nodeRun,
		"uv": environment.inner, "poetry": environment.inner, "pipenv": environment.inner, "pdm": environment.inner,
		"hatch": environment.inner, "pipx": environment.inner, "pixi": environment.inner, "rye": environment.inner,
		"conda": environment.inner, "mamba": environment.inner, "micromamba": environment.inner,
		"bundle": environment.inner, "rbenv": environment.inner, "pyenv": environment.inner, "uvx": uvx.inner,
		"python": pythonModule, "node": node, "java": java, "deno": deno, "composer": composer,
		"make": gnuMake, "gmake": gnuMake, "just": just, "turbo": monorepo, "lerna": monorepo,
		"npm-run-all": runAll, "npm-run-all2": runAll, "run-s": runAll, "run-p": runAll,
		"concurrently": eachScript, "hyperfine": eachScript, "tmux": eachScript,

		"xargs": xargs, "gxargs": xargs, "parallel": parallel, "find": findInner, "gfind": findInner, "git": gitInner,
		"fd": fd, "fdfind": fd,
		"ssh": ssh, "docker": container, "podman": container, "nerdctl": container,
		"docker-compose": container, "podman-compose": container, "kubectl": kubectlExec, "oc": kubectlExec,
	}
}
