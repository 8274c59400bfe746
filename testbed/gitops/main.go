// Command gitops judges objects as Argo CD and Flux would, with the interpreters that they use.
// It reads a request as JSON from standard input, and prints a verdict for each object.
package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"

	"github.com/google/cel-go/cel"
	lua "github.com/yuin/gopher-lua"
)

type object = map[string]any

type request struct {
	// Settings is the data of the ConfigMap argocd-cm.
	Settings map[string]string `json:"settings"`
	// Expressions is one entry of a Kustomization's healthCheckExprs.
	Expressions map[string]string `json:"expressions"`
	Objects     []object          `json:"objects"`
}

type verdict struct {
	ArgoCD  string `json:"argoCD"`
	Message string `json:"message"`
	Flux    string `json:"flux"`
}

func main() {
	var in request
	if err := json.NewDecoder(os.Stdin).Decode(&in); err != nil {
		log.Fatal(err)
	}
	verdicts := make([]verdict, len(in.Objects))
	for at, it := range in.Objects {
		var err error
		script := in.Settings[fmt.Sprint("resource.customizations.health.chandler.dev_", it["kind"])]
		if verdicts[at].ArgoCD, verdicts[at].Message, err = argoCD(script, it); err != nil {
			log.Fatalf("Argo CD, object %d: %v", at, err)
		}
		if verdicts[at].Flux, err = flux(in.Expressions, it); err != nil {
			log.Fatalf("Flux, object %d: %v", at, err)
		}
	}
	if err := json.NewEncoder(os.Stdout).Encode(verdicts); err != nil {
		log.Fatal(err)
	}
}

// argoCD runs a script with Lua's base functions and no library, which is less than Argo CD offers by default.
func argoCD(script string, it object) (status, message string, err error) {
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.Push(state.NewFunction(lua.OpenBase))
	state.Call(0, 0)
	state.SetGlobal("obj", toLua(state, it))
	if err := state.DoString(script); err != nil {
		return "", "", err
	}
	result, isTable := state.Get(-1).(*lua.LTable)
	if !isTable {
		return "", "", fmt.Errorf("no script returns a table for the kind %v", it["kind"])
	}
	return result.RawGetString("status").String(), result.RawGetString("message").String(), nil
}

func toLua(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case bool:
		return lua.LBool(value)
	case float64:
		return lua.LNumber(value)
	case string:
		return lua.LString(value)
	case []any:
		for _, item := range value {
			table.Append(toLua(state, item))
		}
	case object:
		for key, item := range value {
			table.RawSetString(key, toLua(state, item))
		}
	default:
		return lua.LNil
	}
	return table
}

// flux names the first expression that holds, in Flux's order. Each field of the object is a variable.
func flux(expressions map[string]string, it object) (string, error) {
	env, err := cel.NewEnv()
	if err != nil {
		return "", err
	}
	for _, name := range []string{"inProgress", "failed", "current"} {
		ast, issues := env.Parse(expressions[name])
		if issues.Err() != nil {
			return "", issues.Err()
		}
		program, err := env.Program(ast)
		if err != nil {
			return "", err
		}
		result, _, err := program.Eval(it)
		if err != nil {
			return "", fmt.Errorf("%s: %w", name, err)
		}
		if result.Value() == true {
			return name, nil
		}
	}
	return "inProgress", nil
}
