"""Every law and theorem as a claim about one step of the reference. Both checkers hold it to these same claims."""

from math import isfinite

from attrs import evolve, field, frozen

import trajspec
from tests.laws.literal import (
    Pairing,
    is_clean_chain,
    is_well_shaped,
    leaves_last_turn_untrained,
    pair_steps,
    sampled_steps,
)
from trajspec import BaseSample, Call, Export, ExportRequest, Manager, RejectedTurn, Session, TurnRecord

SID, OTHER_SID = "s", "s2"
USER, ASSISTANT = trajspec.freeze([{"role": "user", "content": 0}, {"role": "assistant", "content": 0}])
UNCUT = ExportRequest(base_sample=BaseSample(index=7, group_index=3), reward=0.5)
_OTHER_CALL = Call(turn=TurnRecord([1], [1], "stop"), prompt_messages=[USER], response_message=ASSISTANT)
OTHER = trajspec.record_turn(Manager(), OTHER_SID, _OTHER_CALL).manager.sessions[OTHER_SID]


def tags(turn_index, count):
    """Logprobs that no other step has, so that a trained step shows which turn it came from."""
    return [-(turn_index + at / 16) for at in range(count)]


def beside_another(threshold, session):
    return Manager(threshold, {OTHER_SID: OTHER, SID: session} if session.turn_count else {OTHER_SID: OTHER})


@frozen
class Recorded:
    """A call to a session that has a neighbour, and to the same session on its own."""

    threshold: int
    before: Session
    call: Call
    manager: Manager
    alone: Manager
    rules: frozenset[str]

    @classmethod
    def by(cls, threshold, session, call):
        step = trajspec.record_turn(beside_another(threshold, session), SID, call)
        alone = trajspec.record_turn(Manager(threshold, {SID: session}), SID, call)
        return cls(threshold, session, call, step.manager, alone.manager, step.rules)

    @property
    def after(self):
        return self.manager.sessions[SID]


@frozen
class Exported:
    """An export of a session that has a neighbour, and the uncut export of the same session on its own."""

    threshold: int
    calls: tuple[Call, ...]
    cap: int
    export: Export
    uncut: Export
    pairing: Pairing | None = field(init=False)

    @pairing.default
    def _pairing(self):
        """None where a sample is ill-shaped."""
        return pair_steps(self.calls, self.export.samples) if all(map(is_well_shaped, self.export.samples)) else None

    @classmethod
    def at_each(cls, caps, threshold, session, calls):
        manager = beside_another(threshold, session)
        uncut = trajspec.get_trajectory(Manager(threshold, {SID: session}), SID, UNCUT)
        for cap in caps:
            request = ExportRequest(base_sample=UNCUT.base_sample, reward=UNCUT.reward, max_sample_tokens=cap)
            yield cls(threshold, calls, cap, trajspec.get_trajectory(manager, SID, request), uncut)


def generations(session):
    """Those in the tree and those merged away, by turn index."""
    found = [part.generation for part in (*session.nodes, *session.merges) if part.generation is not None]
    return sorted(found, key=lambda generation: generation.turn_index)


def is_valid(session):
    root, *nodes = session.nodes
    children = sorted(child for node in session.nodes for child in node.children)
    return (
        children == list(range(1, len(session.nodes)))
        and all([at, *node.children] == sorted({at, *node.children}) for at, node in enumerate(session.nodes))
        and root.generation is None
        and all(node.children if node.generation is None else node.role == "assistant" for node in nodes)
        and [generation.turn_index for generation in generations(session)] == list(range(1, session.turn_count + 1))
    )


def sessions_stay_valid(step):
    turns = [generation.turn for generation in generations(step.before)]
    return is_valid(step.after) and [one.turn for one in generations(step.after)] == [*turns, step.call.turn]


def _messages_in_a_line(session):
    """None unless the tree is a single path on which each message has the role of its node."""
    nodes = session.nodes[1:]
    in_line = all(len(node.children) <= 1 for node in session.nodes)
    in_role = all(node.message is not None and node.message.get("role") == node.role for node in nodes)
    return tuple(node.message for node in nodes) if in_line and in_role else None


def a_clean_call_extends_the_line(step):
    line, history = _messages_in_a_line(step.before), step.call.prompt_messages
    if line is None or history[: len(line)] != line:
        return True
    found = [(node.role, node.message) for node in step.after.nodes[1:]]
    expected = [*((message.get("role"), message) for message in history), ("assistant", step.call.response_message)]
    return found == expected and all(len(node.children) <= 1 for node in step.after.nodes) and merges_nothing(step)


def merges_nothing(step):
    return len(step.after.merges) == len(step.before.merges)


def threshold_zero_merges_nothing(step):
    return merges_nothing(step) or step.threshold > 0


def a_turn_is_isolated(step):
    return step.manager.sessions == {OTHER_SID: OTHER, **step.alone.sessions}


def a_rejected_turn_changes_nothing(step):
    before = dict(step.alone.sessions)
    try:
        trajspec.record_turn(step.alone, SID, evolve(step.call, turn=TurnRecord([1], [1], "stop", [-1.0, -1.0])))
    except RejectedTurn:
        return step.alone.sessions == before
    return False


def shape(step):
    return step.pairing is not None and all(is_well_shaped(sample, step.cap) for sample in step.export.samples)


def faithful(step):
    return step.pairing is None or not step.pairing.unsampled


def once(step):
    return step.pairing is None or not step.pairing.repeated


def trains_everything(step):
    return step.pairing is None or not step.pairing.untrained


def complete(step):
    return trains_everything(step) or not is_clean_chain(step.calls, step.cap)


def final(step):
    return trains_everything(step) or not leaves_last_turn_untrained(step.calls, step.export.samples, step.cap)


def rewarded(step):
    rewards = [sample.reward for sample in step.export.samples]
    return not rewards or (all(map(isfinite, rewards)) and UNCUT.reward in (*rewards, sum(rewards)))


def attributed(step):
    ids = {(sample.group_index, sample.rollout_id) for sample in step.export.samples}
    return len(ids) < 2 and all(
        group == UNCUT.base_sample.group_index and rollout is not None for group, rollout in ids
    )


def an_export_is_isolated(step):
    """With a cap, this follows from `cut_only_truncates`."""
    return step.cap != 0 or step.export.samples == step.uncut.samples


def tokens_are_conserved(step):
    fates = step.export.fates
    if [fate.turn_index for fate in fates] != list(range(1, len(step.calls) + 1)) or step.pairing is None:
        return False
    for fate, call in zip(fates, step.calls, strict=True):
        counts = fate.trained, fate.masked, fate.rewrite, fate.realign, fate.cut
        if any(count < 0 for count in counts) or not fate.sampled == sum(counts) == len(call.turn.output_ids):
            return False
        untrained = sum(one in step.pairing.untrained for one in sampled_steps(call.turn))
        if call.turn.output_log_probs and untrained != fate.sampled - fate.trained:
            return False
    return sum(fate.trained for fate in fates) == sum(sum(sample.loss_mask) for sample in step.export.samples)


def threshold_zero_loses_nothing(step):
    return trains_everything(step) or step.threshold > 0 or step.cap > 0


def export_consumes_session(step):
    manager = step.export.manager
    return manager.fork_threshold_tokens == step.threshold and manager.sessions == {OTHER_SID: OTHER}


def clean_chain_is_one_sample(step):
    any_output = any(len(call.turn.output_ids) > 0 for call in step.calls)
    return len(step.export.samples) == int(any_output) or not is_clean_chain(step.calls, step.cap)


def cut_only_truncates(step):
    expected = []
    for sample in step.uncut.samples:
        start = len(sample.tokens) - sample.response_length
        end = sum(1 for at in range(len(sample.tokens)) if step.cap == 0 or at < step.cap)
        kept = max(end - start, 0)
        if 1 in sample.loss_mask[:kept]:
            parts = {"loss_mask": sample.loss_mask[:kept], "rollout_log_probs": sample.rollout_log_probs[:kept]}
            expected.append(evolve(sample, tokens=sample.tokens[:end], response_length=kept, **parts))
    return list(step.export.samples) == expected


ON_RECORD = [
    ("complete", a_clean_call_extends_the_line),
    ("theorem.threshold-zero-loses-nothing", threshold_zero_merges_nothing),
    ("isolated", a_turn_is_isolated),
    ("isolated", a_rejected_turn_changes_nothing),
    ("theorem.sessions-stay-valid", sessions_stay_valid),
]
ON_EXPORT = [
    ("shape", shape),
    ("faithful", faithful),
    ("once", once),
    ("complete", complete),
    ("final", final),
    ("rewarded", rewarded),
    ("attributed", attributed),
    ("isolated", an_export_is_isolated),
    ("theorem.tokens-are-conserved", tokens_are_conserved),
    ("theorem.threshold-zero-loses-nothing", threshold_zero_loses_nothing),
    ("theorem.export-consumes-session", export_consumes_session),
    ("theorem.clean-chain-is-one-sample", clean_chain_is_one_sample),
    ("theorem.cut-only-truncates", cut_only_truncates),
]

# Controls. A checker that cannot refute these never reaches a merge or a realignment, and shows nothing.
FALSE_ON_RECORD = [("no turn is merged away", merges_nothing)]
FALSE_ON_EXPORT = [
    (
        "only a cut or a merge loses tokens",
        lambda step: trains_everything(step) or step.cap > 0 or any(fate.rewrite for fate in step.export.fates),
    )
]


def broken(claims, step):
    return [name for name, claim in claims if not claim(step)]
