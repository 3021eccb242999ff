import Lean
/-!
# The audit

It fails the build if anything under `Trajspec/` rests on `sorry` or on an axiom beyond Lean's own three, or would run
other code than what the proofs are about. It finds the files itself, so none can be left out.
-/
open Lean

def allowed_axioms : List Name :=
  [``propext, ``Classical.choice, ``Quot.sound]

def modules_under (root : System.FilePath) : IO (Array Name) := do
  let files := (← (root / "Trajspec").walkDir).filter (·.extension = some "lean")
  files.mapM (moduleNameOfFileName · root)

def faults_of (name : Name) : CoreM (Array String) := do
  let environment ← getEnv
  let axioms := (← collectAxioms name).filter (· ∉ allowed_axioms)
  let is_replaced := (Compiler.getImplementedBy? environment name).isSome || isExtern environment name
  return axioms.map (s!"{name} rests on {·}") ++ if is_replaced then #[s!"{name} runs other code"] else #[]

unsafe def audit : CoreM Unit := do
  let modules ← modules_under ((System.FilePath.mk (← getFileName)).parent.getD ".")
  enableInitializersExecution
  let environment ← importModules (modules.map ({ module := · })) {} (loadExts := true)
  let names := modules.flatMap fun module =>
    (environment.getModuleIdx? module).toArray.flatMap (environment.header.moduleData[·]!.constNames)
  let faults ← withEnv environment (names.flatMapM faults_of)
  unless faults.isEmpty do throwError ("\n".intercalate faults.toList)
  logInfo s!"{modules.size} files rest on no axiom but {allowed_axioms}"

#eval audit
