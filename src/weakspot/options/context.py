"""The options that say where to look hardest."""

from weakspot.errors import OptionError
from weakspot.options.declaration import OptionGroup, option
from weakspot.options.values import Hypotheses, Llm, whole_from
from weakspot.wording import shortened

MOST_ROUNDS = 10
LONGEST_TEXT = 20_000


def _prose(text: object, key: str) -> str | None:
    if text is not None and not isinstance(text, str):
        raise OptionError(
            f"The {key} option is {shortened(repr(text))}, which is not text. Pass a few sentences."
        )
    if text and len(text) > LONGEST_TEXT:
        raise OptionError(
            f"The {key} option has {len(text):,} characters, but the limit is {LONGEST_TEXT:,}. "
            "Shorten it."
        )
    return (text or "").strip().encode(errors="replace").decode() or None


class LlmOptions(OptionGroup):
    llm: Llm = option(
        "The name of the language model to use, on an OpenAI-compatible server.",
        "NAME",
        python=(
            "The language model to use: its name on an OpenAI-compatible server, or a function "
            "that takes a prompt and returns the reply."
        ),
    )
    llm_url: str | None = option(
        "The address of the language model's server. Default: the OPENAI_BASE_URL environment "
        "variable, or else OpenAI's server.",
        "URL",
        is_recorded=False,
    )


class ContextOptions(LlmOptions):
    """The language model proposes hypotheses. It sees no rows."""

    context: str | None = option(
        "A few sentences on what the model is for and who it will be used on. The search looks "
        "hardest at the subgroups that this suggests.",
        "TEXT",
        check=_prose,
        is_recorded=False,
    )
    hypotheses: Hypotheses = option(
        "A file of hypotheses (guesses at where the model fails) to test: TOML, JSON, or a saved "
        "reply from a chat assistant.",
        "FILE",
        is_list=True,
        python=(
            "Guesses at where the model fails, to be tested: a list of rules or of dicts with a "
            '"rule" or "columns" key, or a TOML or JSON file of them. With the text option, '
            'descriptions such as "sarcastic reviews" also work.'
        ),
        is_recorded=False,
    )


class ProposalOptions(ContextOptions):
    requirements: str | None = option(
        "Requirements, in your own words, that the language model's hypotheses must meet.",
        "TEXT",
        check=_prose,
    )
    rounds: int = option(
        "How many times the language model is asked for hypotheses. From the second round on, it "
        "sees the results of the earlier ones.",
        default=1,
        check=whole_from(1, MOST_ROUNDS),
    )
    deployment: str | None = option(
        "A description of another setting in which the model will be used. The report lists "
        "hypotheses for that setting, without testing them.",
        "TEXT",
        check=_prose,
    )
    summary: bool = option(
        "Add a summary that is written by the language model and checked against the result.",
        default=False,
        is_recorded=False,
    )
