"""Finds which combinations of modifiers ptxas takes, and with which lists of operands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

from assembler import Errors, Header, Ptxas
from grammar import Operands, Section, Words

AVAILABILITY = re.compile(r"\.target|\.version|ISA version|for architecture")
ABOUT_OPERANDS = re.compile(r"argument|operand|result|crash|vector size", re.IGNORECASE)
# These are never about the operands, whatever else they mention.
ABOUT_MODIFIERS = re.compile(
    r"^Unexpected instruction types|^Illegal modifier|^Unknown modifier"
)

SPELLINGS = {"function": "callee"}


@dataclass(frozen=True)
class Form:
    words: Words
    operands: Operands


@dataclass(frozen=True)
class Judge:
    """A ptxas, asked whether statements are well formed for any target at all."""

    ptxas: Ptxas
    header: Header

    @staticmethod
    def of(ptxas: Ptxas) -> "Judge":
        target = next(
            name for name in ("100a", "90a", "90") if name in ptxas.architectures()
        )
        return Judge(ptxas, Header(f"sm_{target}", ptxas.newest_version()))

    def faults(self, statements: Sequence[str]) -> list[Errors]:
        return [faults(errors) for errors in self.ptxas.errors(self.header, statements)]


@cache
def faults(errors: Errors) -> Errors:
    return tuple(error for error in errors if not AVAILABILITY.search(error))


@cache
def written(operand: str) -> str:
    def vector(found: re.Match[str]) -> str:
        return "{" + ",".join([found[1]] * int(found[2])) + "}"

    return re.sub(r"([\w%.!]+)\*(\d+)", vector, SPELLINGS.get(operand, operand))


def statement(opcode: str, operands: Operands) -> str:
    return f"{opcode} {','.join(written(each) for each in operands if each != '~')};"


def find(judge: Judge, section: Section) -> tuple[list[Form], set[Words]]:
    """The forms that ptxas takes, and the combinations of which we cannot tell."""
    tried = [
        Form(words, operands)
        for words in section.combinations()
        for operands in section.operand_lists(words)
    ]
    results = dict(
        zip(tried, ask(judge, section, [with_lengths(form, 2) for form in tried]))
    )
    unfitted = [
        form
        for form in tried
        if lacks_lengths(form) and not blames_modifiers(results[form])
    ]
    for form in unfitted:
        del results[form]
    fitted = fit_lengths(judge, section, unfitted)
    results.update(zip(fitted, ask(judge, section, fitted)))
    forms = [form for form, errors in results.items() if not errors]
    refused = {
        form.words for form, errors in results.items() if blames_modifiers(errors)
    }
    return forms, set(section.combinations()) - refused - {form.words for form in forms}


@cache
def blames_modifiers(errors: Errors) -> bool:
    if any(map(ABOUT_MODIFIERS.search, errors)):
        return True
    return any(not ABOUT_OPERANDS.search(error) for error in errors)


def ask(judge: Judge, section: Section, forms: list[Form]) -> list[Errors]:
    return judge.faults(
        [statement(section.spell(form.words), form.operands) for form in forms]
    )


def lacks_lengths(form: Form) -> bool:
    return any("?" in operand for operand in form.operands)


def with_lengths(form: Form, length: int, count: int = -1) -> Form:
    """Gives a length to the first `count` vectors that lack one."""
    operands = " ".join(form.operands).replace("?", str(length), count)
    return Form(form.words, tuple(operands.split()))


def fit_lengths(judge: Judge, section: Section, forms: list[Form]) -> list[Form]:
    """ptxas objects to each vector of a wrong length, so we can find one length at a time."""
    fitted: list[Form] = []
    while forms:
        choices = [
            [with_lengths(form, length, 1) for length in lengths(form)]
            for form in forms
        ]
        flat = [choice for each in choices for choice in each]
        errors = dict(
            zip(flat, ask(judge, section, [with_lengths(form, 2) for form in flat]))
        )
        forms = []
        for each in choices:
            fewest = min(len(errors[choice]) for choice in each)
            best = [choice for choice in each if len(errors[choice]) == fewest]
            # Where no length is better than another, something else is wrong.
            for form in best if len(best) < len(each) else []:
                (forms if lacks_lengths(form) else fitted).append(form)
    return fitted


def lengths(form: Form) -> list[int]:
    """The usual lengths, and those that a shape or a count of repeats suggests."""
    found = {1, 2, 3, 4, 5, 8}
    for word in form.words:
        if size := re.match(r"m64n(\d+)", word):
            found = {int(size[1]) // 4, int(size[1]) // 2}
        elif size := re.fullmatch(r"x(\d+)", word):
            found = {int(size[1]) * factor for factor in (1, 2, 4)}
    return sorted(found)
