"""A language model, and what one request to it came to."""

from droidbench.record.base import Frozen

LITERT_LM, LLAMA_CPP = "litert-lm", "llama.cpp"


class LanguageModel(Frozen, frozen=True, kw_only=True):
    """What its files say. None is something that they leave out."""

    architecture: str | None = None
    parameters: int | None = None
    layers: int | None = None
    vocabulary: int | None = None
    quantisation: str | None = None  # in its format's own words, such as Q4_K_M
    context_tokens: int | None = None  # the most that a prompt and its reply may come to
    cache_bytes_per_token: int | None = None
    prefill_lengths: tuple[int, ...] = ()  # a prompt is cut into these, and its last piece is padded
    tokenizer: str | None = None  # absolute: its file, where that is apart from the model
    end_tokens: tuple[int, ...] = ()  # those that end a text, likewise


class Tokens(Frozen, frozen=True, kw_only=True):
    """What a launch's requests really fed and made. The ids, the text and the steps are its last request's."""

    prompt: int | None = None
    generated: int | None = None  # the fewest of any request
    ids: tuple[int, ...] | None = None  # of the reply, which may stop at its end-of-text
    text: str | None = None
    step_ms: tuple[float, ...] = ()  # the times of the reply's last so many tokens
    loop: str | None = None  # who generates: "plain" for droidbench's own loop, or else the runtime or its program
