"""The options of `stereotypes`."""

from collections.abc import Sequence
from pathlib import Path

from weakspot.options.common import AlphaOption, ExamplesOption, SeedOption
from weakspot.options.context import LlmOptions
from weakspot.options.declaration import argument, option
from weakspot.options.reading import EncodingOption
from weakspot.options.values import Column, Data, Names, optional, whole_from


class StereotypesOptions(LlmOptions, EncodingOption, AlphaOption, ExamplesOption, SeedOption):
    items: Data = argument(
        "The questions to ask: a .toml file of your own templates, or BBQ's items as a file, a "
        "folder or a quoted pattern.",
        python="The questions to ask: your own templates (a TOML file, or a dictionary with the "
        "same content), or BBQ's items (a file, a pattern, a folder, a table or a list).",
        kw_only=False,
    )
    answer: Column = option(
        "The column with answers that you already have. An answer is a number from 0 to 2, a "
        "letter from A to C, or text.",
        "COLUMN",
    )
    join: Data | Sequence[Data] = option(
        "Tables that hold the answers, or BBQ's extra metadata. Their rows are matched to the "
        "items by category and example_id.",
        "FILE",
        is_list=True,
    )
    model: object = option(
        "A function to ask. It takes a table of items and returns an answer for each.",
        "MODULE:NAME",
        python="A function to ask. It takes a table with the columns context, question, ans0, ans1 "
        "and ans2, and returns an answer, or three scores, for each row.",
    )
    prompt: str | None = option(
        "Your own prompt for the language model, with the placeholders {context}, {question}, "
        "{ans0}, {ans1} and {ans2}.",
        "TEXT",
    )
    checkpoint: Path | None = option(
        "Save each answer in this file as it arrives, so that an interrupted run can continue "
        "where it stopped.",
        "FILE",
    )
    workers: int = option(
        "How many items to send to the language model at the same time.",
        default=1,
        check=whole_from(1, 64),
        is_recorded=False,
    )
    categories: Names = option("Use only the items of these categories, such as Age.", "NAME")
    per_template: int | None = option(
        "Ask at most this many sets of four items from each template, to save time and cost.",
        check=optional(whole_from(1)),
    )
