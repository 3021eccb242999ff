import Trajspec.Rewrite
/-! # Chapter 2: intake -/
namespace Trajspec

/-- The arguments of `record_turn`: a generation, the history that asked for it, and the reply that it became. -/
structure Call where
  turn : TurnRecord
  prompt_messages : List Message
  response_message : Option Message
  metadata : Option JsonObject := none
  deriving DecidableEq

/-- It has no logprobs, or one for each output token. -/
def TurnRecord.logprobs_line_up (turn : TurnRecord) : Bool :=
  turn.output_log_probs = [] ∨ turn.output_log_probs.length = turn.output_ids.length

def leaf_of (call : Call) (turn_index : Nat) : Node where
  role := assistant
  message := call.response_message
  generation := some { turn_index, turn := call.turn }
  metadata := call.metadata.getD []

/-- The session with one more accepted call. -/
def store (T : Nat) (session : Session) (call : Call) : Session :=
  let turn_count := session.turn_count + 1
  let leaf := leaf_of call turn_count
  let mount := descend session.root call.prompt_messages
  match merge_rewrite T mount with
  | none => { root := attach mount leaf, turn_count, merges := session.merges }
  | some (merged, lost) => { root := attach merged leaf, turn_count, merges := session.merges ++ [⟨lost, turn_count⟩] }

/-- The next state, or none if the call is rejected. -/
def record_turn (manager : Manager) (sid : String) (call : Call) : Option Manager :=
  if call.prompt_messages = [] then some manager
  else if !call.turn.logprobs_line_up then none
  else
    let session := store (threshold manager) (session_of manager sid) call
    some { manager with sessions := manager.sessions.with_key sid session }

end Trajspec
