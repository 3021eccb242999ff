"""The ids of the lifecycle's rules, from the most general to the most specific. `spec/09-lifecycle.md` states each."""

from enum import StrEnum


class Rule(StrEnum):
    OPEN_IMPLICIT = "open.implicit"
    REQUEST_GENERATES = "request.generates"
    REQUEST_ROUTING_KEY = "request.routing-key"
    REQUEST_SAMPLING = "request.sampling-params"
    REQUEST_TOKEN_LIMIT = "request.token-limit"
    REPLY_OUTPUT = "reply.carries-output"
    FINISH_EXPORTS = "finish.exports"
    FINISH_RESPONSE_TEXT = "finish.response-text"
    REPLY_RECORDED = "reply.is-recorded"
    REPLY_ABORT = "reply.abort-is-a-stop"

    OPEN_TWICE = "open.twice-rejected"
    FINISH_AGAIN = "finish.again-is-empty"
    DROP_DISCARDS = "drop.discards"
    CLOSE_REFUSES = "close.refuses-requests"
    OPEN_SINGLE_USE = "open.id-is-single-use"
    CLOSE_WAITS = "close.waits"
    CLOSE_TIMEOUT = "close.timeout-aborts"
    CLOSE_DEFAULT_TIMEOUT = "close.default-timeout"

    BACKEND_ERROR = "backend.error-fails"
    BACKEND_LOST = "backend.lost-is-aborted"
    BACKEND_SILENT = "backend.silence-times-out"
    CAP_REFUSES = "cap.refuses-requests"
    BUDGET_CLAMPS = "budget.clamps-new-tokens"
    BUDGET_EMPTY_TURN = "budget.full-prompt-is-empty-turn"
    BUDGET_CUTS = "budget.cuts-export"

    DISCONNECT_CANCELS = "disconnect.cancels"
    DISCONNECT_UNDELIVERED = "disconnect.reply-not-recorded"
    CLOSE_FIRST_DECIDES = "close.first-decides"
