//go:build linux

package imports

import (
	"go/ast"
	"go/build"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
)

// eachSource parses the module's own Go files, but for tests, and fails at each node that check objects to.
func eachSource(t *testing.T, skip func(path string) bool, check func(ast.Node) (objection string)) {
	t.Helper()
	root, err := rig.Go("list", "-m", "-f", "{{.Dir}}")
	rig.Check(t, err)
	t.Chdir(root)
	files := token.NewFileSet()
	rig.Check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		// In a linked worktree .git is a file, and SkipDir would then skip all beside it.
		case entry.IsDir() && slices.Contains([]string{".git", "node_modules", "testdata"}, entry.Name()):
			return fs.SkipDir
		case filepath.Ext(path) != ".go", strings.HasSuffix(path, "_test.go"), strings.HasSuffix(path, ".pb.go"), skip(path):
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if objection := check(node); objection != "" {
				t.Errorf("%s: %s", files.Position(node.Pos()), objection)
			}
		}
		return nil
	}))
}

// hidesStatement allows a header to declare names, and to assign an error that it then tests.
func hidesStatement(node ast.Node) bool {
	var first ast.Stmt
	switch header := node.(type) {
	case *ast.IfStmt:
		first = header.Init
	case *ast.SwitchStmt:
		first = header.Init
	case *ast.TypeSwitchStmt:
		first = header.Init
	}
	assignment, ok := first.(*ast.AssignStmt)
	if !ok {
		return first != nil
	}
	if assignment.Tok == token.DEFINE {
		return false
	}
	last, _ := assignment.Lhs[len(assignment.Lhs)-1].(*ast.Ident)
	header, _ := node.(*ast.IfStmt)
	return last == nil || last.Name != "err" || header == nil || !mentions(header.Cond, "err")
}

func mentions(expression ast.Expr, name string) bool {
	for node := range ast.Preorder(expression) {
		if ident, ok := node.(*ast.Ident); ok && ident.Name == name {
			return true
		}
	}
	return false
}

func TestHeadersHideNoStatement(t *testing.T) {
	eachSource(t, func(string) bool { return false }, func(node ast.Node) string {
		if hidesStatement(node) {
			return "give the statement in this header a line of its own"
		}
		return ""
	})
}

// declaredBy returns the top-level names that a package of the standard library has on a system.
func declaredBy(t *testing.T, system build.Context, path string) map[string]bool {
	pkg, err := system.Import(path, "", 0)
	rig.Check(t, err)
	names := map[string]bool{}
	for _, name := range pkg.GoFiles {
		file, err := parser.ParseFile(token.NewFileSet(), filepath.Join(pkg.Dir, name), nil, parser.SkipObjectResolution)
		rig.Check(t, err)
		ast.Inspect(file, func(node ast.Node) bool {
			switch declared := node.(type) {
			case *ast.FuncDecl:
				if declared.Recv == nil {
					names[declared.Name.Name] = true
				}
				return false
			case *ast.TypeSpec:
				names[declared.Name.Name] = true
			case *ast.ValueSpec:
				for _, ident := range declared.Names {
					names[ident.Name] = true
				}
			}
			return true
		})
	}
	return names
}

func TestUnixCallsStayInPerSystemFiles(t *testing.T) {
	// A test built with -trimpath does not know where Go is.
	goroot, err := rig.Go("env", "GOROOT")
	rig.Check(t, err)
	windows := build.Default
	windows.GOOS, windows.GOROOT = "windows", goroot
	portable := declaredBy(t, windows, "syscall")
	perSystem := func(path string) bool {
		built, err := windows.MatchFile(filepath.Split(path))
		rig.Check(t, err)
		// The tools for testing and measuring are not shipped.
		return !built || within(path, "bench", "e2e", "internal/testkit")
	}
	eachSource(t, perSystem, func(node ast.Node) string {
		selector, ok := node.(*ast.SelectorExpr)
		if !ok {
			return ""
		}
		pkg, ok := selector.X.(*ast.Ident)
		if ok && (pkg.Name == "unix" || pkg.Name == "syscall" && !portable[selector.Sel.Name]) {
			return pkg.Name + "." + selector.Sel.Name + " belongs in a file for one system"
		}
		return ""
	})
}
