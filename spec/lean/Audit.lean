import Lean
/-!
# The audit

It fails the build if anything under `Trajspec/` rests on `sorry` or on an axiom beyond Lean's own three, or would run
other code than what the proofs are about, or uses one of the `refused_words`. It finds the files itself, so none can be
left out.
-/
open Lean

def allowed_axioms : List Name :=
  [``propext, ``Classical.choice, ``Quot.sound]

/-- These leave no declaration to audit, switch a check off, or let a function run without end. -/
def refused_words : Array String :=
  #["example", "set_option", "partial", "opaque", "unsafe"]

def refused_in (file : System.FilePath) : IO (Array String) := do
  let text ← IO.FS.readFile file
  return (refused_words.filter (text.contains ·)).map (s!"{file} may not use the word {·}")

def faults_of (name : Name) : CoreM (Array String) := do
  let environment ← getEnv
  let axioms := (← collectAxioms name).filter (· ∉ allowed_axioms)
  let is_replaced := (Compiler.getImplementedBy? environment name).isSome || isExtern environment name
  return axioms.map (s!"{name} rests on {·}") ++ if is_replaced then #[s!"{name} runs other code"] else #[]

unsafe def audit : CoreM Unit := do
  let root := (System.FilePath.mk (← getFileName)).parent.getD "."
  let files := (← (root / "Trajspec").walkDir).filter (·.extension = some "lean")
  let modules ← files.mapM (moduleNameOfFileName · root)
  enableInitializersExecution
  let environment ← importModules (modules.map ({ module := · })) {} (loadExts := true)
  let names := modules.flatMap fun module =>
    (environment.getModuleIdx? module).toArray.flatMap (environment.header.moduleData[·]!.constNames)
  let faults := (← files.flatMapM (refused_in ·)) ++ (← withEnv environment (names.flatMapM faults_of))
  unless faults.isEmpty do throwError ("\n".intercalate faults.toList)
  logInfo s!"{modules.size} files rest on no axiom but {allowed_axioms}"

#eval audit
