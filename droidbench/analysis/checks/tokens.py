"""Whether a language model did the work asked of it, and whether its reply is sound."""

import re
from collections.abc import Iterator, Sequence

from droidbench.record.base import Notice
from droidbench.record.language import Tokens
from droidbench.record.launch import Measurement, OutputCheck
from droidbench.record.plan import Configuration

# SmolLM2-135M at Q4_0 agrees with its own fp16 on three tokens in four, when it is fed them.
_DOUBTFUL = 0.5
# The same weights on another backend part only where two tokens all but tie.
_DOUBTFUL_ALIKE, _WRONG_ALIKE = 0.85, 0.5
_FEWEST_TO_JUDGE = 8
_REPEATS = re.compile(r"(?s)(.{1,12}?)\1{7,}")  # of the text backwards, so from its end


def shortfalls(asked: Configuration, every: Sequence[Measurement]) -> Iterator[Notice]:
    """A request that did other work has a time and rates that compare with no other's."""
    for tokens in (each.tokens for each in every if each.tokens):
        if asked.prompt_tokens and tokens.prompt not in (None, asked.prompt_tokens):
            yield Notice("wrong_length", f"It was fed {tokens.prompt} tokens, not the {asked.prompt_tokens} asked for.")
            return
        if asked.new_tokens and tokens.generated is not None and tokens.generated < asked.new_tokens:
            cure = "Its context may be full: shorten the prompt or the reply, or raise --option max_num_tokens."
            yield Notice("short_reply", f"It ended after {tokens.generated} of {asked.new_tokens} tokens. {cure}")
            return


def degenerate(tokens: Tokens) -> str | None:
    """What is wrong with a reply that most of is one short piece over and over."""
    if (tokens.generated or 0) < _FEWEST_TO_JUDGE:
        return None
    if tokens.text is None:
        ids = tokens.ids or ()
        is_stuck = len(ids) >= _FEWEST_TO_JUDGE and len(set(ids[len(ids) // 4 :])) == 1
        return f"nothing but token {ids[-1]}" if is_stuck else None
    text = tokens.text[-4000:]
    if (run := _REPEATS.match(text[::-1])) and 2 * run.end() > len(text):
        return f"{run[1][::-1]!r} {run.end() // len(run[1])} times over"
    return "nothing but white space" if text.isspace() else None


def doubts(every: Sequence[Measurement]) -> Iterator[Notice]:
    """For a prompt of the user's own, which calls for a real reply."""
    for tokens in [each.tokens for each in every if each.tokens][:1]:
        if what := degenerate(tokens):
            cure = "Try a prompt in the model's chat format, or another backend. Try --precision fp32."
            yield Notice("degenerate_output", f"The reply holds {what}, whatever its speed. {cure}")
        elif tokens.text == "":
            message = "The reply is empty. If the model ends its text at once, try a prompt in its chat format."
            yield Notice("empty_reply", message)


def are_alike(ours: Tokens, theirs: Tokens) -> bool:
    return ours.ids == theirs.ids or (bool(ours.text) and ours.text == theirs.text)


def compare(ours: Tokens, fed: Tokens | None, theirs: Tokens, whose: str, *, same_weights: bool) -> OutputCheck:
    """`fed` are our choices when fed their tokens, where the runtime allows that."""
    if same_weights and ours.text == "" and theirs.text:  # as from a GPU that computes nothing
        return OutputCheck(verdict="wrong", message=f"The reply is empty, and {whose} is not.", token_agreement=0.0)
    share, what = _share(ours, fed, theirs), degenerate(ours)
    # A sound reply to a made-up prompt may loop too. That excuses no other loop from the very first token.
    is_excused = degenerate(theirs) and (share or not same_weights or what == degenerate(theirs))
    if what and theirs.ids and not is_excused:
        message = f"The reply holds {what}, and {whose} does not. Try another backend. Try --precision fp32."
        return OutputCheck(verdict="wrong", message=message, token_agreement=share)
    if not theirs.ids or ours.ids is None:
        return OutputCheck(verdict="unchecked", message=f"There are no tokens in {whose} reply to compare with.")
    count = len(theirs.ids)
    agreed = round(share * count)
    if share == 1:
        return OutputCheck(verdict="match", message=f"All {count} tokens are {whose}.", token_agreement=1.0)
    if not fed:
        message = (
            f"The reply leaves {whose} after {agreed} of {count} tokens. This runtime cannot be fed tokens, and one "
            "near tie changes all that follows, so read the two replies."
        )
        return OutputCheck(verdict="doubtful" if share < _DOUBTFUL else "match", message=message, token_agreement=share)
    message = f"Fed {whose} tokens, it chose {agreed} of {count} of them itself."
    if same_weights and share < _WRONG_ALIKE and count >= _FEWEST_TO_JUDGE:
        return OutputCheck(verdict="wrong", message=message, token_agreement=share)
    is_doubtful = share < (_DOUBTFUL_ALIKE if same_weights else _DOUBTFUL)
    return OutputCheck(verdict="doubtful" if is_doubtful else "match", message=message, token_agreement=share)


def _share(ours: Tokens, fed: Tokens | None, theirs: Tokens) -> float:
    """Once a reply has left theirs, its later tokens answer another question."""
    if are_alike(ours, theirs):
        return 1.0
    same = [one == other for one, other in zip((fed or ours).ids or (), theirs.ids or (), strict=False)]
    return (sum(same) if fed else [*same, False].index(False)) / len(theirs.ids or [0])
