"""Finds what ptxas takes in each place of a form, by changing one operand at a time."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from assembler import REGISTER_TYPES
from forms import Form, Judge, statement
from grammar import Operands, Section

# Examples of each kind of operand that src/validate/kind.rs knows. Any one accepted counts.
ADDRESSABLE = {
    **{name: [name] for name in REGISTER_TYPES},
    **{
        space: [f"{space}_array", f"{space}_word"]
        for space in ("global", "shared", "const")
    },
    "local": ["local_array", "local_word"],
    "param": ["param_input", "param_array"],
    "integer": ["0", "1"],
}
KINDS = {
    **ADDRESSABLE,
    "integer": ["0", "1", "16", "32"],
    "single": ["0f3F800000"],
    "double": ["0d3FF0000000000000"],
    "!pred": ["!pred"],
    "function": ["callee", "kernel"],
    "label": ["label"],
    "table": ["table"],
    "special32": ["%laneid"],
    "special64": ["%clock64"],
    "special-index": ["%tid.x"],
    "special-grid": ["%gridid"],
    "special-pred": ["%is_explicit_cluster"],
    "_": ["_"],
}
VALUES = range(-2, 300)
TELLING_VALUES = (-1, 0, 1, 2, 3, 255, 299)
MOST_SAMPLES = 6
ADDED_OPERANDS = (
    "b16",
    "b32",
    "b64",
    "pred",
    "0",
    "1",
    "[b64]",
    "b32*2",
    "b32*4",
    "b16*2",
)

Class = frozenset[str]
"""Kinds, in brackets or braces where they stood in them, and each refused value as `!7`."""


@dataclass(frozen=True)
class Question:
    group: int
    place: int
    answer: str


def groups(section: Section, forms: Iterable[Form]) -> list[list[Form]]:
    """Forms that differ only in modifiers and lengths that say nothing about their operands."""
    found = defaultdict(list)
    for form in forms:
        # A vector of one may also be written without braces.
        shape = tuple(re.sub(r"\*(?!1$)\d+", "*", operand) for operand in form.operands)
        found[section.marked(form.words, ":!"), shape].append(form)
    return list(found.values())


def sample(group: list[Form]) -> list[Form]:
    """A few forms that between them have as many of the group's words as can be."""
    missing = {pair for form in group for pair in enumerate(form.words)}
    chosen: list[Form] = []
    while not chosen or (missing and len(chosen) < MOST_SAMPLES):
        chosen.append(
            max(
                group, key=lambda form: len(missing.intersection(enumerate(form.words)))
            )
        )
        missing -= set(enumerate(chosen[-1].words))
    return chosen


def judged(operands: Operands) -> Operands:
    return tuple(itertools.takewhile(lambda operand: operand != "~", operands))


def variations(place: int, operand: str) -> Iterator[tuple[str, str]]:
    """What could stand in an operand's place, each with its word in the table."""
    if operand.startswith("[") and "," in operand:
        return
    first, bar, second = operand.partition("|")
    element, _, length = first.partition("*")
    for kind, examples in KINDS.items():
        # Before a `|`, anything but a name is a syntax error, and each of those ends a run.
        if bar and not length and kind not in (*REGISTER_TYPES, "_"):
            continue
        for example in examples:
            # A later `_`, and `!` in braces, are syntax errors.
            if kind != "_" or place == 0:
                yield kind, example + bar + second
            if element.startswith("["):
                if example in ADDRESSABLE.get(kind, []):
                    yield f"[{kind}]", f"[{example}]"
                continue
            if kind == "!pred" or (bar and not length):
                continue
            yield f"{{{kind}}}", f"{example}*{length or 1}{bar}{second}"
            if length not in ("", "1") and kind not in REGISTER_TYPES:
                yield (
                    f"{{{kind},}}",
                    "{" + f"{element}," * (int(length) - 1) + example + "}",
                )


def replaced(section: Section, form: Form, place: int, operand: str) -> str:
    operands = (*form.operands[:place], operand, *form.operands[place + 1 :])
    return statement(section.spell(form.words), operands)


def accepted(
    judges: list[Judge], questions: list[tuple[Question, str]]
) -> set[Question]:
    """The questions to which any ptxas says yes for any of their statements."""
    found: set[Question] = set()
    for judge in judges:
        questions = [each for each in questions if each[0] not in found]
        results = judge.faults([text for _, text in questions])
        found.update(
            question for (question, _), errors in zip(questions, results) if not errors
        )
    return found


def find(
    judges: list[Judge], section: Section, forms: list[Form]
) -> dict[Form, list[Class]]:
    """The class of each operand that we judge."""
    grouped = groups(section, forms)
    samples = [sample(group) for group in grouped]
    questions = [
        (Question(group, place, word), replaced(section, form, place, other))
        for group, chosen in enumerate(samples)
        for form in chosen
        for place, operand in enumerate(judged(form.operands))
        for word, other in [
            *variations(place, operand),
            *[("integer", operand)] * operand.isdigit(),
        ]
    ]
    kinds = accepted(judges, [each for each in questions if not is_sink(*each)])
    kinds |= sinks(judges, [each for each in questions if is_sink(*each)])
    numbers = [question for question in kinds if question.answer == "integer"]
    limited = {
        Question(each.group, each.place, "integer")
        for each in refused_values(judges, section, samples, numbers, TELLING_VALUES)
    }
    words = defaultdict(set)
    for each in kinds | refused_values(judges, section, samples, limited, VALUES):
        words[each.group, each.place].add(each.answer)
    return {
        form: [
            frozenset(words[index, place])
            for place in range(len(judged(form.operands)))
        ]
        for index, group in enumerate(grouped)
        for form in group
    }


def is_sink(question: Question, text: str) -> bool:
    """Whether it discards a whole result. Each refusal of that ends a run."""
    return question.place == 0 and re.match(r"\S+ (_|\{[_,]+\})[,|;]", text) is not None


def sinks(judges: list[Judge], questions: list[tuple[Question, str]]) -> set[Question]:
    """To save runs, allows a sink in a whole section if one of a few forms takes it."""
    found: set[Question] = set()
    for answer in ("_", "{_}"):
        asked = list(
            {each: text for each, text in questions if each.answer == answer}.items()
        )
        if accepted(judges, asked[:: max(1, len(asked) // MOST_SAMPLES)]):
            found.update(question for question, _ in asked)
    return found


def refused_values(
    judges: list[Judge],
    section: Section,
    samples: list[list[Form]],
    places: Iterable[Question],
    values: Iterable[int],
) -> set[Question]:
    questions = [
        (
            Question(at.group, at.place, f"!{value}"),
            replaced(section, form, at.place, str(value)),
        )
        for at in places
        for form in samples[at.group]
        for value in values
    ]
    return {question for question, _ in questions} - accepted(judges, questions)


def overlooked(judge: Judge, section: Section, forms: list[Form]) -> list[str]:
    """Statements with one operand more or fewer that ptxas takes, and instructions.txt lacks."""
    counts = {(form.words, len(form.operands)) for form in forms}
    statements = []
    for form in (form for group in groups(section, forms) for form in sample(group)):
        own = form.operands
        if "~" in own:
            continue
        others = [own[:at] + own[at + 1 :] for at in range(len(own))]
        for at, added in itertools.product(range(len(own) + 1), ADDED_OPERANDS):
            others.append((*own[:at], added, *own[at:]))
        statements += [
            statement(section.spell(form.words), other)
            for other in others
            if (form.words, len(other)) not in counts
        ]
    return [
        text for text, errors in zip(statements, judge.faults(statements)) if not errors
    ]


def describe(words: Class) -> str:
    """As the table writes it, with refused values as ranges."""
    values = {int(word[1:]) for word in words if re.fullmatch(r"!-?\d+", word)}
    firsts = sorted(value for value in values if value - 1 not in values)
    lasts = sorted(value for value in values if value + 1 not in values)
    kinds = [
        each.replace("K", kind)
        for each in ("K", "[K]", "{K}", "{K,}")
        for kind in KINDS
    ]
    ranges = [f"!{first}..{last}" for first, last in zip(firsts, lasts)]
    return " ".join([*(kind for kind in kinds if kind in words), *ranges])
