import Trajspec.Intake
import Trajspec.Export
/-! # Chapter 9: what can happen to a gateway, and what it does in return -/
namespace Trajspec.Lifecycle

structure Open where
  sid : String
  sampling_defaults : JsonObject := []
  max_context_tokens : Nat := 0

/-- A request, with the prompt that its messages render to. -/
structure Arrive where
  id : String
  sid : String
  messages : List Message
  prompt_ids : List Token
  sampling : JsonObject := []
  deriving DecidableEq

/-- The backend answers. `reply` is the message that its output parses to. -/
structure Generate where
  id : String
  output_ids : List Token
  output_log_probs : List Number
  finish_reason : String
  reply : Message

inductive Failure where
  | error
  | lost
  | silent
  deriving DecidableEq

/-- A finish begins; or a drop, if there is nothing to export with. The marks « » let a keyword be a name. -/
structure Close where
  id : String
  sid : String
  «export» : Option ExportRequest
  wait_timeout : Option Rat := none
  deriving DecidableEq

inductive Event where
  | Open (opening : Open)
  | Arrive (request : Arrive)
  | Generate (answer : Generate)
  | Fail (id : String) (how : Failure)
  | Deliver (id : String)  -- The reply is written to the client's connection.
  | Disconnect (id : String)
  | Close (closer : Close)
  | TimeOut (sid : String)
  | EndWait (sid : String)

inductive Effect where
  | Reject  -- The `Open` raises.
  | StartGeneration (id : String) (prompt_ids : List Token) (sampling_params : JsonObject) (routing_key : Option String)
  | Abort (id : String)
  | Respond (id : String) (status : Option Nat) (call : Option Call)  -- Without a status, the connection is dropped.
  | Return (id : String) (samples : List Sample) (responses : List String)  -- A finish or a drop returns.
  deriving DecidableEq

end Trajspec.Lifecycle
