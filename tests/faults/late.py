"""Made-up implementations whose verdict depends on the later parts of a run."""

from tests.faults import catalogue
from tests.faults.wrappers import Variant, around, exports, samples
from trajspec_conformance import EVERYTHING, CannotJudge

PROFILES_OPENING = list(range(1, 301))


def give_up_at_a_cut(rows, request):
    if request.get("max_sample_tokens"):
        raise CannotJudge("out of licences")
    return rows


two_policies = Variant(catalogue.DIVIDES_REWARD, *catalogue.never_realigns.wrappers)
wrong_only_in_the_profile = Variant(
    samples(lambda row, _: {"status": "odd"} if list(row["tokens"][:300]) == PROFILES_OPENING else {})
)
cannot_go_on = Variant(exports(give_up_at_a_cut))
takes_no_tool_calls_or_branches = Variant(supports=EVERYTHING - {"branches", "odd_messages"})
tree_is_elsewhere = Variant(around("tree", lambda original, sid: original.no_such_attribute), tree=True)
