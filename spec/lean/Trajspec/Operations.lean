import Trajspec.Intake
import Trajspec.Export
/-! # Chapter 1: operations, one at a time -/
namespace Trajspec

inductive Operation where
  | record_turn (sid : String) (call : Call)
  | get_trajectory (sid : String) (request : ExportRequest)
  | drop_session (sid : String)
  | status (sid : String)
  | tree (sid : String)

inductive Answer where
  | nothing
  | rejected
  | samples (samples : List Sample) (fates : List Fate)
  | status (has_session : Bool) (turn_count : Nat)
  | nodes (nodes : List TreeEntry)

/-- The next state, and what the caller gets. -/
def perform (manager : Manager) : Operation → Manager × Answer
  | .record_turn sid call =>
    match record_turn manager sid call with
    | some next => (next, .nothing)
    | none => (manager, .rejected)
  | .get_trajectory sid request =>
    let result := get_trajectory manager sid request
    (result.manager, .samples result.samples result.fates)
  | .drop_session sid => (drop_session manager sid, .nothing)
  | .status sid => (manager, .status (has_session manager sid) (turn_count manager sid))
  | .tree sid => (manager, .nodes (tree manager sid))

/-- A fresh manager, after these operations. -/
def manager_after (fork_threshold_tokens : Option Int) (operations : List Operation) : Manager :=
  operations.foldl (fun manager operation => (perform manager operation).1) { fork_threshold_tokens }

end Trajspec
