"""A language model from Hugging Face as a learner. Needs the `hf` extra."""

import hashlib
import json
import re
from collections.abc import Sequence
from functools import cached_property

from mlc_core.errors import InputError, counted
from mlc_core.interface import Output
from mlc_core.language.episodes import Task
from mlc_core.language.grammar import Symbols

PROMPT = """\
Each line translates some words of an invented language into a row of colours.

{study}

Translate the next line in the same way. You may reason first. End your reply with one line that
starts with "Answer:" and then has only the colours, each written out, with spaces between them.

{query} ->"""
BATCH = 16
DTYPE = "float32"  # on every machine, since answers depend on it
MAX_NEW_TOKENS = 4096  # room for a model that reasons


def fill(prompt: str, task: Task, query: Symbols) -> str:
    study = "\n".join(f"{' '.join(e.input)} -> {' '.join(e.output)}" for e in task.study)
    parts = {"study": study, "query": " ".join(query)}
    return re.sub(r"\{(study|query)\}", lambda match: parts[match[1]], prompt)


def checked_settings(name: str, prompt: str, limit: int) -> dict[str, object]:
    if not name:
        raise InputError("hf: and openai: need a model's name after them")
    if "{study}" not in prompt or "{query}" not in prompt:
        raise InputError("a prompt needs both {study} and {query}")
    return {"model": name, "prompt": prompt, "max_new_tokens": counted(limit, "max_new_tokens")}


class LanguageModel:
    """Asks one query at a time, through the model's chat template, and decodes greedily."""

    def __init__(
        self, name: str, prompt: str = PROMPT, max_new_tokens: int = MAX_NEW_TOKENS
    ) -> None:
        self.settings = checked_settings(name, prompt, max_new_tokens)
        try:
            import transformers
        except ImportError as error:
            raise InputError(
                'hf: learners need transformers: run pip install "transformers>=5,<6"'
            ) from error
        import torch

        self.prompt, self.max_new_tokens = prompt, max_new_tokens
        try:
            if transformers.AutoConfig.from_pretrained(name).is_encoder_decoder:
                raise ValueError("it is an encoder-decoder, of which only the decoder would load")
            self.tokenizer = transformers.AutoTokenizer.from_pretrained(name, padding_side="left")
            self.model, loaded = transformers.AutoModelForCausalLM.from_pretrained(
                name, dtype=DTYPE, output_loading_info=True
            )
            if missing := loaded["missing_keys"]:
                raise ValueError(f"some of its weights would be random, such as {min(missing)}")
        except Exception as error:  # each kind of broken file has an error of its own
            raise InputError(f"can't load hf:{name}: {str(error).splitlines()[0]}") from error
        self.model.to("cuda" if torch.cuda.is_available() else "cpu")
        self.context = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        ends = self.model.generation_config.eos_token_id
        ends = [*(ends if isinstance(ends, list) else [ends]), self.tokenizer.eos_token_id]
        self.stops = sorted(set(ends) - {None})
        # Replaced, since `generate` fills whatever it is not told from the model's own settings.
        self.model.generation_config = transformers.GenerationConfig(
            do_sample=False,
            eos_token_id=self.stops or None,
            pad_token_id=self.tokenizer.pad_token_id,
        )

    @cached_property
    def fingerprint(self) -> str:
        """Of all that decides the answers: the weights, the tokenizer, the prompt and the limit."""
        tokenizer, digest = self.tokenizer, hashlib.sha256()
        for tensor in self.model.state_dict().values():
            digest.update(tensor.flatten().contiguous().cpu().numpy())
        config = self.model.config.to_dict() | {"_name_or_path": "", "transformers_version": ""}
        tokens = [tokenizer.get_vocab(), tokenizer(self.prompt)["input_ids"], self.stops]
        settings = [config, tokens, tokenizer.chat_template, self.prompt, self.max_new_tokens]
        digest.update(json.dumps(settings, sort_keys=True, default=str).encode())
        return digest.hexdigest()

    def how_asked(self) -> str:
        context = f", within a context of {self.context:,}" if self.context else ""
        limit = f"up to {self.max_new_tokens:,} new tokens{context}"
        return f"Decoded greedily in {DTYPE} on {self.model.device.type}, no penalties, {limit}."

    def predict(self, tasks: Sequence[Task]) -> list[list[Output | str]]:
        prompts = [fill(self.prompt, task, query) for task in tasks for query in task.queries]
        batches = (prompts[first : first + BATCH] for first in range(0, len(prompts), BATCH))
        replies = (reply for batch in batches for reply in self._generate(batch))
        return [[next(replies) for _ in task.queries] for task in tasks]

    def _generate(self, prompts: list[str]) -> list[Output | str]:
        tokenizer = self.tokenizer
        if chat := bool(tokenizer.chat_template):
            turns = [[{"role": "user", "content": prompt}] for prompt in prompts]
            prompts = tokenizer.apply_chat_template(
                turns, tokenize=False, add_generation_prompt=True
            )
        inputs = tokenizer(prompts, return_tensors="pt", padding=True, add_special_tokens=not chat)
        length = inputs["input_ids"].shape[1]
        room = self.context - length if self.context else self.max_new_tokens
        if room < 1:
            raise InputError(f"a prompt has {length} tokens, and the model takes {self.context}")
        tokens = self.model.generate(
            inputs["input_ids"].to(self.model.device),
            attention_mask=inputs["attention_mask"].to(self.model.device),
            max_new_tokens=min(self.max_new_tokens, room),
        )
        return [self._reply(row) for row in tokens[:, length:].tolist()]

    def _reply(self, tokens: list[int]) -> Output | str:
        end = next((at for at, token in enumerate(tokens) if token in self.stops), None)
        # Special tokens stay, since some models mark their reasoning with them.
        return as_output(self.tokenizer.decode(tokens[:end]), finished=end is not None)


def as_output(text: str, finished: bool) -> Output | str:
    if finished:
        return text if text.strip() else Output((), "unparseable")
    # A model that completes the query's line and goes on to invent more lines has answered.
    first, _, rest = text.strip().partition("\n")
    if re.fullmatch(r"[A-Z\s]+", first) and re.match(r"\s*[a-z ]+ ->", rest):
        return first
    return Output((text,), "truncated")
