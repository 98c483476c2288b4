"""The arguments and flags of the commands of `weakspot bench`."""

from weakspot.options.common import SeedOption
from weakspot.options.context import LlmOptions
from weakspot.options.declaration import Argument, Option
from weakspot.options.reading import FileOptions

DIR = {"dir": Argument("The benchmark's folder.")}
NAME = {"name": Argument("The name of the person, which only owners and that person see.")}
FILE = {"file": Argument("A JSON Lines file, or a table such as a CSV file.")}
FORMAT = {"format": Option(str, "What to print: text or json. Default: text.", "NAME")}
ROUND = {"round": Option(int, "The number of the round.", "N")}
MODEL = {
    "model": Option(
        str,
        "The model: a Python function that takes a Polars DataFrame of examples and returns a "
        "prediction for each row, an object with such a predict method, or the URL of an HTTP "
        "endpoint.",
        "MODULE:NAME",
    )
}
NEXT_MODEL = {
    **MODEL,
    "no_model": Option(bool, "Collect the next round's examples without any model."),
}
READING = {
    "column": Option(
        list[str], "Read the file's COLUMN as the field NAME, if their names differ.", "NAME=COLUMN"
    ),
    **FileOptions.declared("header", "decimal", "sheet", "encoding"),
}
ADDRESS = {
    "host": Option(
        str,
        "The address to listen on. Default: 127.0.0.1, which only this machine can reach.",
        "ADDRESS",
    ),
    "port": Option(int, "The port to listen on, or 0 for any free one. Default: 8000.", "N"),
}
NEW = {
    "class_": Option(
        list[str],
        "One of the classes that a text can have. Give at least two.",
        "NAME",
        "--class",
    ),
    "task": Option(str, "A task file to use instead of --class and --model.", "FILE"),
    "database": Option(
        str,
        "A PostgreSQL database to store the examples in. Default: a SQLite file in the folder.",
        "URL",
    ),
}
INVITATION = {
    "role": Option(str, "The person's role: owner or contributor. Default: contributor.", "ROLE"),
    "renew": Option(bool, "Give this person a new link. Their old one stops working."),
    "url": Option(
        str, "The server's address, for the link. Default: where it was last served.", "URL"
    ),
}
MACHINE = {
    "file": Option(str, "A file of examples, in the format that the import command reads.", "FILE"),
    "made_by": Option(
        str, "The name of the program or model that made the file's examples.", "NAME"
    ),
    "perturbations": Option(
        list[str],
        "Make examples with this perturbation, such as typos. It changes the examples of --file, "
        "or else the train splits of the closed rounds.",
        "NAME",
    ),
    "llm": Option(str, "The name of a language model that will write the examples.", "NAME"),
    **LlmOptions.declared("llm_url"),
    "count": Option(int, "The largest number of examples to write or change. Default: 20.", "N"),
    **SeedOption.declared(),
}
