import Trajspec.Lemmas.Ownership
import Trajspec.Lemmas.RulesPlacing
import Trajspec.Lemmas.RulesSessions
/-! The leaf of an accepted call: where it is, and that its metadata reaches nothing else. -/
namespace Trajspec.Rules

variable {manager next : Manager} {sid : String} {call : Call}

theorem nodes_after_call (accepted : call.is_valid) (recorded : record_turn manager sid call = some next) :
    nodes_after next sid call.prompt_messages =
      nodes_after manager sid call.prompt_messages ++ [leaf_of call (turn_count manager sid + 1)] := by
  obtain empty | ⟨earlier, last, history⟩ := call.prompt_messages.eq_nil_or_concat
  · simp [Call.is_valid, empty] at accepted
  · have ⟨start, goes_on, found⟩ := node_at_placed (threshold manager) (session_of manager sid).root earlier last []
      (leaf_of call ((session_of manager sid).turn_count + 1))
    simp only [nodes_after, session_after accepted recorded, root_of_store, history, List.concat_eq_append, found]
    obtain had | ⟨new, -, bare, -⟩ := goes_on <;> simp [placed_nil, turn_count, *]

theorem down_to_leaves_append (older younger : List Node) :
    down_to_leaves (older ++ younger) = down_to_leaves older ++ down_to_leaves younger := by
  induction older with
  | nil => simp
  | cons node older ih => simp [down_to_leaves_cons, ih]

theorem samples_ignore_metadata (T session call metadata request) :
    samples_of T (store T session { call with metadata }) request = samples_of T (store T session call) request := by
  have same := placed_related
    (fun one other => down_to_leaves one.children = down_to_leaves other.children ∧
      ∀ younger, down_to_leaves (one :: younger) = down_to_leaves (other :: younger))
    (fun one other parent older younger ⟨_, same⟩ => by
      have below : down_to_leaves (older ++ one :: younger) = down_to_leaves (older ++ other :: younger) := by
        simp [down_to_leaves_append, same]
      exact ⟨below, by simp [down_to_leaves_cons, below]⟩)
    (one := leaf_of { call with metadata } (session.turn_count + 1)) (other := leaf_of call (session.turn_count + 1))
    (by simp [leaf_of, down_to_leaves_cons]) T session.root call.prompt_messages
  simp only [samples_of, every_run, paths, root_of_store, same.1]

theorem depth_first_cons (parent position) (node : Node) (younger : List Node) :
    depth_first parent position (node :: younger) =
      ⟨parent, node.role, node.message, node.generation.map (·.turn_index), node.metadata⟩ ::
        depth_first (some position) (position + 1) node.children ++
        depth_first parent (position + 1 + (depth_first (some position) (position + 1) node.children).length)
          younger := by
  cases node; rw [depth_first]

/-- Two views of one length that agree on the entries that `keep` passes. -/
def Agree (keep : TreeEntry → Bool) (one other : List Node) : Prop :=
  ∀ parent position, (depth_first parent position one).length = (depth_first parent position other).length ∧
    (depth_first parent position one).filter keep = (depth_first parent position other).filter keep

theorem Agree.after {keep one other} (agree : Agree keep one other) (older : List Node) :
    Agree keep (older ++ one) (older ++ other) := by
  induction older with
  | nil => exact agree
  | cons node older ih => intro parent position; simp [depth_first_cons, List.filter_cons, ih _ _]

theorem other_nodes_ignore_metadata (T session call metadata) :
    let others root :=
      (depth_first none 0 (Node.children root)).filter (·.turn_index != some (session.turn_count + 1))
    others (store T session { call with metadata }).root = others (store T session call).root := by
  let keep (entry : TreeEntry) : Bool := entry.turn_index != some (session.turn_count + 1)
  have same := placed_related
    (fun one other => Agree keep one.children other.children ∧
      ∀ younger, Agree keep (one :: younger) (other :: younger))
    (fun one other parent older younger ⟨_, same⟩ =>
      have below := (same younger).after older
      ⟨below, fun _ _ _ => by simp [depth_first_cons, List.filter_cons, below _ _]⟩)
    (one := leaf_of { call with metadata } (session.turn_count + 1)) (other := leaf_of call (session.turn_count + 1))
    (by simp [Agree, leaf_of, depth_first_cons, keep]) T session.root call.prompt_messages
  simpa only [root_of_store] using (same.1 none 0).2

end Trajspec.Rules
