"""The pages that every member has, but for those on which they write."""

from fastapi import APIRouter, Request, Response

from weakspot.bench import overview, people, validating
from weakspot.bench.folder import all_rounds
from weakspot.bench.refusals import InvalidError
from weakspot.bench.web import actions
from weakspot.bench.web.access import Form, Member, Served, cookie_name, identify, public_address
from weakspot.bench.web.messages import Vote, listed_ids
from weakspot.bench.web.views import go_to, page

_SIGNED_IN_SECONDS = 90 * 24 * 3600

router = APIRouter()


@router.get("/join")
def join(request: Request, bench: Served, token: str = "") -> Response:
    identify(request, token)
    response = go_to("/")
    secure = public_address(request).startswith("https:")
    response.set_cookie(
        cookie_name(bench), token, _SIGNED_IN_SECONDS, httponly=True, samesite="lax", secure=secure
    )
    return response


@router.post("/leave")
def leave(request: Request, bench: Served, _form: Form) -> Response:
    text = "To sign in again, open the link in your invitation."
    response = page(request, "message", person=None, title="Signed out", text=text, form=None)
    response.delete_cookie(cookie_name(bench))
    return response


@router.get("/validate")
def validate(
    request: Request,
    person: Member,
    bench: Served,
    skip: str = "",
    last: int | None = None,
    again: int | None = None,
) -> Response:
    """`last` is the example just voted on, and `again` one whose vote was taken back."""
    found = None if again is None else validating.to_validate_again(bench, person, again)
    return page(
        request,
        "validate",
        example=found or validating.next_to_validate(bench, person, listed_ids(skip)),
        skip=_skipped(skip),
        last=None if last is None else validating.own_vote(bench, person, last),
        taken_back=found is not None,
        draft={},
        paused=(last, again) != (None, None),
    )


@router.post("/examples/{id}/votes")
def vote(
    request: Request, person: Member, bench: Served, id: int, form: Form, skip: str = ""
) -> Response:
    sent, skip = Vote.read(form), _skipped(skip)
    kind, label = sent.vote, sent.label
    try:
        # The page has one form for its three buttons. Choosing a label votes for that label.
        if validating.is_other_label(bench, id, label):
            kind = "flagged" if kind == "flagged" else "incorrect"
        elif kind != "incorrect":
            label = None
        validating.vote(bench, person, id, kind, label, sent.note, repeatable=True)
    except InvalidError as error:
        if not (example := validating.to_validate_again(bench, person, id)):
            raise
        shown = {"example": example, "skip": skip, "draft": form, "problem": error.on_page}
        return page(request, "validate", error.status, last=None, taken_back=False, **shown)
    return go_to(f"/validate?last={id}&skip={skip}")


@router.post("/examples/{id}/votes/retract")
def take_back(person: Member, bench: Served, id: int, _form: Form, skip: str = "") -> Response:
    skip = _skipped(skip)
    validating.take_back(bench, person, id)
    return go_to(f"/validate?again={id}&skip={skip}")


@router.get("/dashboard")
def dashboard(
    request: Request, person: Member, bench: Served, round: int | None = None
) -> Response:
    standings = overview.standings(bench, round, for_owner=person.is_owner)
    with bench.database.reading() as connection:
        rounds = all_rounds(connection)
    document = overview.dashboard(bench, standings)
    return page(request, "document", title="Dashboard", document=document, rounds=rounds)


@router.get("/datasheet")
def datasheet(request: Request, _person: Member, bench: Served) -> Response:
    return page(
        request, "document", title="Datasheet", document=overview.datasheet(bench), rounds=[]
    )


@router.get("/rounds/{number}/{split}.jsonl")
def download(person: Member, bench: Served, number: int, split: actions.Split) -> Response:
    return actions.download(bench, person, number, split)


@router.get("/me")
def profile(request: Request, _person: Member, saved: bool = False) -> Response:
    return page(request, "me", saved=saved)


@router.post("/me")
def describe(person: Member, bench: Served, form: Form) -> Response:
    answers = {name.removeprefix("about."): answer for name, answer in form.items() if answer}
    people.describe_self(bench, person, answers)
    return go_to("/me?saved=1")


def _skipped(text: str) -> str:
    return ",".join(map(str, listed_ids(text)))
