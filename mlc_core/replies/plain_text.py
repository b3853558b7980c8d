"""A reply without its reasoning and its markup."""

import re

_THOUGHT = r"(?:think|thinking|thought|reasoning|analysis|scratchpad)"
_OPENS = re.compile(rf"[<\[◁]\W?{_THOUGHT}\W?[>\]▷]|<\|channel\|>analysis|begin_of_thought", re.I)
_CLOSES = re.compile(
    rf"[<\[◁]/{_THOUGHT}[>\]▷]|<\|channel\|>final<\|message\|>|assistantfinal|end_of_thought\|>",
    re.I,
)
_MARKUP = (  # in order: what is found, and what takes its place
    (r"\\(?:text\w*|math\w+)\s*\{([^{}]*)\}", r"\1"),
    (r"\\boxed\s*\{([^{}]*)\}", r"Answer: \1"),
    (r"<(answer|output)>", r"\nAnswer: "),
    (r"\\(?:rightarrow|to)\b|[-=]+>|[→⟶⇒]", " -> "),
    (r"^[ \t]*(?:```\w*[ \t]*$|[-=_*]{3,}[ \t]*$|#+ |[-*•] |\d+[.)] )", ""),
    (r"</\w+>|<\|\w+\|>|<end_of_turn>|\\[\[\](), ;]|\\quad\b", " "),
    (r"(?<=\w)['\u2019](?=\w)", ""),
    (r"""["'`\u2018-\u201f*$\[\]{}✅✔\ufe0f]|(?<!\w)_+|_+(?!\w)""", " "),
    (r"[、\uff0c]", ","),
)


def without_reasoning(reply: str) -> str | None:
    """What follows the last block of reasoning. None if the reply ends inside one."""
    answer = _CLOSES.split(reply)[-1]  # a chat template may have opened the block
    return None if _OPENS.search(answer) else answer


def without_markup(text: str) -> str:
    """Takes off Markdown, LaTeX and JSON. A box or an answer tag becomes "Answer:"."""
    text = "\n".join(text.splitlines())
    for pattern, replacement in _MARKUP:
        text = re.sub(pattern, replacement, text, flags=re.I | re.M)
    return "\n".join(" ".join(line.split()) for line in text.splitlines())
