import Trajspec.Export.Paths
/-! # Chapter 6: the sample of a run, the flags of its path, and the cut -/
namespace Trajspec

/-- The identity that every sample of an export inherits. -/
structure BaseSample where
  index : Json := .null
  group_index : Json := .null
  rollout_id : Json := .null
  prompt : Json := .string ""
  label : Json := .null
  deriving DecidableEq

/-- The arguments of `get_trajectory`. -/
structure ExportRequest where
  base_sample : BaseSample := {}
  reward : Number := .finite 0
  extra_metadata : Option JsonObject := none
  max_sample_tokens : Nat := 0
  deriving DecidableEq

/-- One training row. The mask, the logprobs and each channel cover its last `response_length` tokens. -/
structure Sample extends BaseSample where
  tokens : List Token
  response_length : Nat
  loss_mask : List Nat
  rollout_log_probs : List Number
  channels : Map (List Json)
  reward : Number
  status : String
  remove_sample : Bool
  metadata : JsonObject
  deriving DecidableEq

/-! ## Flags -/

def has_tool_calls (message : Message) : Bool :=
  message.field "tool_calls" ∉ [.null, .bool false, .number 0, .string "", .array [], .object []]

structure Flags where
  truncated : Bool
  use_tool : Bool
  ill_formed : Bool

def flags (path : Path) : Flags where
  truncated := path.turns.getLast?.any (·.turn.finish_reason = "length")
  use_tool := path.turns.any (·.reply.any has_tool_calls)
  ill_formed := path.turns.any (·.turn.ill_formed)

def Flags.written_over (flags : Flags) (metadata : JsonObject) : JsonObject :=
  metadata
    |>.with_key "truncated" (.bool flags.truncated)
    |>.with_key "use_tool" (.bool flags.use_tool)
    |>.with_key "ill_formed" (.bool flags.ill_formed)

/-! ## Samples -/

/-- The turn's values under the tokens that it means to be trained, and `elsewhere` under its other output. -/
def where_trained {α : Type} (turn : TurnRecord) (values : List α) (elsewhere : α) : List α :=
  List.zipWith (fun meant value => if meant then value else elsewhere) turn.mask (turn.for_each_output values elsewhere)

/-- An item for each position from `start` up to `stop`. The values of a turn begin where its output does. -/
def laid_out {α : Type} (start stop : Nat) (turns : List TurnRecord) (values_of : TurnRecord → List α) (elsewhere : α) :
    List α :=
  match turns with
  | [] => List.replicate (stop - start) elsewhere
  | turn :: later =>
    List.replicate (turn.prompt_ids.length - start) elsewhere
      ++ where_trained turn (values_of turn) elsewhere
      ++ laid_out turn.tokens.length stop later values_of elsewhere

/-- The response region starts after the prompt of the first turn. -/
def Run.start (run : Run) : Nat :=
  (run.turns.head?.map (·.turn.prompt_ids.length)).getD 0

def Run.tokens (run : Run) : List Token :=
  (run.turns.getLast?.map (·.turn.tokens)).getD []

def channel_names (turns : List TurnRecord) : List String :=
  (turns.flatMap fun turn => turn.channels.map (·.1)).eraseDups

/-- It trains the outputs of the run's live turns. -/
def sample_of (T : Nat) (request : ExportRequest) (run : Run) : Sample :=
  let base := request.base_sample
  let (start, stop, turns) := (run.start, run.tokens.length, (live T run).map (·.turn))
  { base with
    rollout_id := if base.rollout_id = .null then base.index else base.rollout_id
    tokens := run.tokens
    response_length := stop - start
    loss_mask := laid_out start stop turns (·.output_ids.map fun _ => 1) 0
    rollout_log_probs := laid_out start stop turns (·.output_log_probs) (.finite 0)
    channels := (channel_names turns).map fun name => (name, laid_out start stop turns (·.channel name) .null)
    reward := request.reward
    status := "completed"
    remove_sample := false
    metadata := (flags run.path).written_over (request.extra_metadata.getD []) }

/-! ## The cut -/

/-- The first `cap` tokens; 0 means all. -/
def cut (cap : Nat) (sample : Sample) : Sample :=
  if 0 < cap ∧ cap < sample.tokens.length then
    let kept := cap - (sample.tokens.length - sample.response_length)
    { sample with
      tokens := sample.tokens.take cap
      response_length := kept
      loss_mask := sample.loss_mask.take kept
      rollout_log_probs := sample.rollout_log_probs.take kept
      channels := sample.channels.map fun (name, values) => (name, values.take kept) }
  else sample

def trains (sample : Sample) : Bool :=
  1 ∈ sample.loss_mask

end Trajspec
