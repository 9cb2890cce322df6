package rules

import (
	"cmp"
	"path"
	"strings"

	"github.com/parcai/parcai/internal/risk/script"
)

const (
	resets       = "drops the data of a database"
	pushesSchema = "changes the schema of a database with no migration, which may drop data"
)

// sqlClient is a program that runs the SQL in its options and on its input.
type sqlClient struct {
	statements, files, values, optional names
	likeMySQL                           bool
}

var (
	psql       = sqlClient{statements: "c command", files: "f file", values: "d h p U v o P F R L T"}
	mysql      = sqlClient{statements: "e execute init-command", values: "u h P D S", optional: "p", likeMySQL: true}
	clickhouse = sqlClient{statements: "q query", files: "queries-file", values: "h u d", likeMySQL: true}
	sqlcmd     = sqlClient{statements: "Q q query", files: "i input-file", values: "S U P d o"}
	cqlsh      = sqlClient{statements: "e execute", files: "f file", values: "u p k d"}
)

func (c sqlClient) effects(call script.Call) []script.Effect {
	args := syntax{values: c.statements + " " + c.files + " " + c.values, optional: c.optional}.read(call.Argv[1:])
	if args.idle() {
		return nil
	}
	return scanSQL(call, args.values(c.statements), args.values(c.files), c.likeMySQL).effects(onDatabase)
}

func onDatabase(statement string) []script.Effect {
	if statement == "" {
		return nil
	}
	return remote("runs " + statement + " on a database")
}

func sqlite(call script.Call) []script.Effect {
	args := syntax{values: "c cmd init separator nullvalue newline vfs", oneDash: true}.read(call.Argv[1:])
	if args.idle() || args.has("readonly") || oneOf(args.operand(0), "|:memory:") {
		return nil
	}
	scan := scanSQL(call, append(args.values("c cmd"), args.operands[1:]...), args.values("init"), false)
	return scan.effects(func(statement string) []script.Effect {
		return on(args.operands[:1], overwriting("runs "+statement+" on"))
	})
}

func mongo(call script.Call) []script.Effect {
	args := syntax{values: "eval u p f file"}.read(call.Argv[1:])
	if args.idle() {
		return nil
	}
	files := append(args.values("f file"), keep(args.operands, func(word script.Word) bool { return strings.HasSuffix(word.Text, ".js") })...)
	for _, name := range inputFiles(call) {
		files = append(files, script.Literal(name))
	}
	code := bareJavaScript(bodyOf(call, args.values("eval"), files))
	for _, method := range []string{
		"dropDatabase(", "drop(", "deleteMany({})", "deleteMany()", "deleteMany({},", "remove({})", "updateMany({},",
	} {
		if strings.Contains(code, "."+method) {
			name, _, _ := strings.Cut(method, "(")
			return onDatabase(name)
		}
	}
	return nil
}

// bareJavaScript is code without its blanks, strings and comments.
func bareJavaScript(text string) string {
	var code strings.Builder
	for text != "" {
		n := 1
		switch c := text[0]; {
		case c == '\'' || c == '"' || c == '`':
			n = quotedLength(text, true)
		case strings.HasPrefix(text, "//"):
			n = through(text, 0, "\n")
		case strings.HasPrefix(text, "/*"):
			n = through(text, 2, "*/")
		case c > ' ':
			code.WriteByte(c)
		}
		text = text[n:]
	}
	return code.String()
}

func redis(call script.Call) []script.Effect {
	args := syntax{values: "h p a n u s r i user pass cacert cert key sni"}.read(call.Argv[1:])
	if args.idle() {
		return nil
	}
	// The command is the first operand, but any before it may be the value of an option that is not known.
	first := 0
	for inCluster := args.has("cluster"); first < len(args.operands) && (args.doubtful[first] || inCluster); {
		first++
	}
	lines := join(args.operands[:min(first+1, len(args.operands))], "\n").Text
	if text, _ := input(call); text != nil && first == len(args.operands) {
		lines += "\n" + text.Text
	}
	for line := range strings.Lines(strings.ToUpper(lines)) {
		if words := strings.Fields(line); len(words) > 0 && oneOf(words[0], "FLUSHALL|FLUSHDB") {
			return onDatabase(words[0])
		}
	}
	return nil
}

var (
	dropdb       = tool{values: "h p U host port username", idle: "V ?", actions: []action{{does: "drops a database"}}}
	mysqladmin   = tool{values: "h u P S", tasks: true, actions: []action{{path: "drop", does: "drops a database"}}}
	pgRestore    = tool{values: "h p U d f", idle: "l f list file", actions: []action{{needs: "c clean", does: resets}}}
	mongoRestore = tool{values: "h p u d", idle: "dryRun", actions: []action{{needs: "drop", does: resets}}}

	rails = tool{idle: "n T D tasks describe", tasks: true, actions: []action{
		{path: "generate|g|runner"},
		{path: "db:drop*|db:reset*|db:purge*|db:migrate:reset|db:schema:load*|db:structure:load|db:truncate_all|db:seed:replant", does: resets},
		{path: "release", does: publishes},
	}}
	prismaRows = tool{values: "schema", actions: []action{
		{path: "migrate reset", does: resets},
		{path: "db push", needs: "force-reset accept-data-loss", does: resets},
		{path: "db push", does: pushesSchema},
	}}
	mix = tool{actions: []action{
		{path: "ecto.drop|ecto.reset", does: resets},
		{path: "do ecto.drop*|ecto.reset*", does: resets},
		{path: "ecto.rollback", needs: "all", does: resets},
		{path: "hex.publish", does: publishes},
	}}
	django = tool{values: "settings database", actions: []action{
		{path: "flush|reset_db|reset_schema", does: resets},
		{path: "migrate * zero", does: resets},
	}}
	artisan  = tool{idle: "pretend", actions: []action{{path: "migrate:fresh|migrate:refresh|migrate:reset|db:wipe", does: resets}}}
	doctrine = tool{idle: "dump-sql", actions: []action{
		{path: "doctrine:database:drop|doctrine:schema:drop|d:d:d", does: resets},
		{path: "doctrine:fixtures:load", unless: "append", does: resets},
	}}
	alembic   = tool{values: "c n x config name", idle: "sql", actions: []action{{path: "downgrade base", does: resets}}}
	flask     = tool{values: "A app", idle: "sql", actions: []action{{path: "db downgrade base", does: resets}}}
	sequelize = tool{actions: []action{{path: "db:drop|db:migrate:undo:all|db:seed:undo:all", does: resets}}}
	typeorm   = tool{values: "d dataSource", actions: []action{{path: "schema:drop|schema:fresh|migration:fresh", does: resets}}}
	knex      = tool{actions: []action{{path: "migrate:rollback", needs: "all", does: resets}}}
	drizzle   = tool{actions: []action{{path: "push|push:*", does: pushesSchema}}}
	flyway    = tool{oneDash: true, tasks: true, actions: []action{{path: "clean|drop-all|dropAll", does: resets}}}
	migrator  = tool{oneDash: true, actions: []action{
		{path: "database|db drop|reset|clean", does: resets},
		{path: "drop", does: resets},
		{path: "down", needs: "all", does: resets},
	}}
)

func prisma(call script.Call) []script.Effect {
	args := syntax{values: "file schema url"}.read(call.Argv[1:])
	effects := prismaRows.effects(call)
	if _, ok := args.command("db execute"); ok && !args.idle() {
		effects = scanSQL(call, nil, args.values("file"), false).effects(onDatabase)
	}
	address := *cmp.Or(args.value("url"), new(call.Getenv("DATABASE_URL")))
	file, isFile := strings.CutPrefix(address.Text, "file:")
	if len(effects) == 0 || !isFile || address.Unknown != "" {
		return effects
	}
	// A relative path starts at the schema.
	file, _, _ = strings.Cut(file, "?")
	schema := cmp.Or(args.text("schema"), "prisma/schema.prisma")
	if _, found := call.Read(script.Literal(schema)); found && !path.IsAbs(file) {
		file = path.Join(path.Dir(schema), file)
	}
	return on([]script.Word{script.Literal(file)}, overwriting("may drop the data of"))
}

// interpreted is for a framework's own script, given to python or php.
func interpreted(call script.Call) []script.Effect {
	args := syntax{values: "W X c m d r", ordered: true}.read(call.Argv[1:])
	if args.has("c m r l") {
		return nil
	}
	call.Argv = args.operands
	switch path.Base(args.operand(0)) {
	case "manage.py", "django-admin.py":
		return django.effects(call)
	case "artisan":
		return artisan.effects(call)
	case "console":
		return doctrine.effects(call)
	}
	return nil
}
