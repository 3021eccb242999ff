import Program.Requests
import Program.Answers
/-! # Chapter 11 for a manager. Every answer about a session comes from `perform` -/
namespace Program.ManagerProtocol
open Trajspec

def supports : List String := [
  "branches", "empty_turns", "missing_logprobs", "odd_messages", "intake", "threshold", "cut", "drop", "session_status",
  "tree", "reward", "metadata", "response_length", "status", "index", "group_index", "rollout_id", "prompt", "label",
  "output_mask", "channels", "loose_json"]

def hello : String := Write.fields [
  ("version", "2"),
  ("capabilities", Write.fields [
    ("name", Write.string "lean-model"),
    ("level", Write.string "exact"),
    ("supports", Write.list Write.string supports)])]

/-- The managers, by the number that a line gives in `manager`. -/
abbrev Instances := Map Manager

def respond (instances : Instances) (line : Plain) : Except String (Instances × String) := do
  let key := toString (← line.field "manager" Read.int (some 0))
  match ← line.field "op" Read.string with
  | "hello" => return (instances, hello)
  | "reset" =>
    discard <| line.field "version" Read.version (some 1)
    if (← line.optional "gateway" pure).isSome then throw "gateway: this program is a manager"
    let fresh : Manager := { fork_threshold_tokens := ← line.optional "fork_threshold_tokens" Read.int }
    return (instances.with_key key fresh, Write.fields [])
  | _ =>
    let (manager, answer) := perform ((instances.lookup key).getD {}) (← Read.operation line)
    return (instances.with_key key manager, Write.answer answer)

end Program.ManagerProtocol
