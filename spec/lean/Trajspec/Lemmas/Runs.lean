import Trajspec.Lemmas.Layout
/-! A path splits into runs, and the live turns of each are `InOrder`. -/
namespace Trajspec
open List

variable {T : Nat} {earlier later : TurnRecord} {turns : List Turn} {turn next : Turn} {run : Run} {session : Session}

def NoFork (T : Nat) : List Turn → Prop
  | first :: next :: rest => classify T first.turn next.turn ≠ .fork ∧ NoFork T (next :: rest)
  | _ => True

theorem prompts_grow (h : classify T earlier later ≠ .fork) : earlier.prompt_ids <+: later.prompt_ids := by
  have := prompt_begins_tokens earlier
  grind [classify, IsPrefix.trans]

theorem pieces_are_not_empty : [] ∉ split_at_forks T turns := by
  fun_induction split_at_forks T turns <;> simp_all

theorem pieces_make_the_path : (split_at_forks T turns).flatten = turns := by
  fun_induction split_at_forks T turns
  case case4 _ rest none ih =>
    have := @pieces_are_not_empty T rest
    match h : split_at_forks T rest with
    | [] => simp_all
    | [] :: _ => simp_all
    | (_ :: _) :: _ => exact (none _ _ _ h).elim
  all_goals simp_all

theorem pieces_have_no_fork : ∀ piece ∈ split_at_forks T turns, NoFork T piece := by
  fun_induction split_at_forks T turns <;> simp_all [NoFork]

theorem mem_every_run :
    run ∈ every_run T session ↔ run.path ∈ paths session ∧ run.turns ∈ split_at_forks T run.path.turns := by
  cases run; simp only [every_run, runs, mem_flatMap, mem_map]; grind

theorem run_lies_on_its_path (h : run ∈ every_run T session) : run.turns <+ run.path.turns :=
  pieces_make_the_path (T := T) (turns := run.path.turns) ▸ sublist_flatten_of_mem (mem_every_run.1 h).2

@[simp] theorem with_realigner_keeps_turns : (with_realigner T turns).map (·.1) = turns := by
  induction turns <;> simp_all [with_realigner]

theorem realigner_follows (h : (turn, some next) ∈ with_realigner T turns) :
    [turn, next] <+ turns ∧ classify T turn.turn next.turn = .realign := by
  induction turns with
  | nil => cases h
  | cons first rest ih =>
    rcases mem_cons.1 h with here | h
    · cases rest <;> grind [Option.filter_eq_some_iff]
    · exact ⟨(ih h).1.cons _, (ih h).2⟩

theorem live_cons (path : Path) : live T ⟨path, turn :: next :: turns⟩ =
    (if owns path turn ∧ classify T turn.turn next.turn ≠ .realign then [turn] else []) ++
      live T ⟨path, next :: turns⟩ := by
  rw [live, with_realigner, filterMap_cons]
  split <;> simp_all [live] <;> grind

theorem in_order_of_no_fork (path : Path) (h : NoFork T (turn :: turns)) :
    let run : Run := ⟨path, turn :: turns⟩
    turn.turn.prompt_ids <+: run.tokens ∧ InOrder run.start run.tokens ((live T run).map (·.turn)) := by
  induction turns generalizing turn with
  | nil =>
    have := prompt_begins_tokens turn.turn
    by_cases owns path turn <;> simp_all [Run.tokens, Run.start, live, with_realigner, InOrder, IsPrefix.length_le]
  | cons next rest ih =>
    obtain ⟨begins, in_order⟩ := ih h.2
    have grows := prompts_grow h.1
    have same : Run.tokens ⟨path, turn :: next :: rest⟩ = Run.tokens ⟨path, next :: rest⟩ := by simp [Run.tokens]
    simp only [same, live_cons]
    refine ⟨grows.trans begins, ?_⟩
    split
    next is_live =>
      have stays : turn.turn.tokens <+: next.turn.prompt_ids := by have := h.1; grind [classify]
      exact ⟨Nat.le_refl _, stays.trans begins, in_order.from_earlier stays.length_le⟩
    next => exact in_order.from_earlier grows.length_le

theorem live_turns_are_in_order (h : run ∈ every_run T session) :
    InOrder run.start run.tokens ((live T run).map (·.turn)) := by
  match run, pieces_have_no_fork _ (mem_every_run.1 h).2 with
  | ⟨_, []⟩, _ => exact Nat.le_refl 0
  | ⟨path, _ :: _⟩, no_fork => exact (in_order_of_no_fork path no_fork).2

end Trajspec
