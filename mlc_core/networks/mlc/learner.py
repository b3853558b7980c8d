"""The transformer as a learner: it turns tasks into batches of tokens, and tokens into answers."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import chain

import torch
from torch import Tensor

from mlc_core.errors import InputError
from mlc_core.interface import Output
from mlc_core.language.episodes import Episode, Example, Task
from mlc_core.language.grammar import Symbols
from mlc_core.networks.mlc.decoding import decode
from mlc_core.networks.mlc.fast.evaluation import with_shortcuts
from mlc_core.networks.mlc.tokens import SPECIAL, flatten, like_lengths
from mlc_core.networks.mlc.transformer import Transformer
from mlc_core.training.hardware import threads
from mlc_core.training.weights import LIMIT, Network

TOKENS_PER_BATCH = 8192  # few enough for a layer's activations to stay in the processor's cache
MARKS = {*SPECIAL, "IO"}  # the symbols that are neither words nor colours


@dataclass(frozen=True, repr=False)
class Trace:
    """What every layer of a network computed for one query.

    Attributes
    ----------
    source : list of str
        The symbols that the encoder read.
    target : list of str
        The answer that the network wrote, whether right or wrong, with the marker SOS in front.
    activations : dict of str to Tensor
        Each layer's output, by the layer's name. An output has a row for each symbol that the
        layer read. There are also entries whose names end in `.pattern`. They hold a table for
        each attention head. Row i and column j say how much attention symbol i paid to symbol j.
    """

    source: list[str]
    target: list[str]
    activations: dict[str, Tensor]

    def __repr__(self) -> str:
        answer = " ".join(self.target[1:])
        return f"<Trace of {len(self.activations)} layers, for the answer {answer!r}>"


@dataclass(frozen=True, repr=False)
class MLC(Network):
    """Lake and Baroni's transformer, as a learner.

    Parameters
    ----------
    model : Transformer
        The network, in evaluation mode.
    record : dict, optional
        How its weights were made.
    limit : int, optional
        The most symbols that it writes for an answer, EOS included.
    generator : torch.Generator, optional
        If given, each symbol is drawn from the network's probabilities. Otherwise the most
        probable symbol is taken.
    """

    model: Transformer
    limit: int = LIMIT
    generator: torch.Generator | None = None

    @property
    def fingerprint(self) -> str:
        """A digest of the weights, with the seed if the answers are sampled."""
        if self.generator is None:
            return super().fingerprint
        return f"{super().fingerprint} sampling {self.generator.initial_seed()}"

    def predict(self, tasks: Sequence[Task]) -> list[list[Output]]:
        """Answer each task's queries.

        Parameters
        ----------
        tasks : sequence of Task
            Each has study examples and queries.

        Returns
        -------
        list of list of Output
            For each task, an answer for each query. A symbol outside the vocabulary gives the
            failure "unknown-symbol", and an answer that doesn't end gives "truncated".
        """
        index = self.model.config.source_index
        known = set(index) - MARKS
        sources: dict[tuple[int, int], list[int]] = {}  # by the numbers of a task and its query
        for row, task in enumerate(tasks):
            if not all(known.issuperset(example.input + example.output) for example in task.study):
                continue
            study = [index[symbol] for symbol in flatten((), task.study)]
            for column, query in enumerate(task.queries):
                if known.issuperset(query):
                    sources[row, column] = [index[word] for word in query] + study

        outputs = [[Output((), "unknown-symbol")] * len(task.queries) for task in tasks]
        answers = self._decode_in_batches(list(sources.values()))
        for (row, column), tokens in zip(sources, answers, strict=True):
            outputs[row][column] = self._output(tokens)
        return outputs

    def _decode_in_batches(self, sources: Sequence[list[int]]) -> list[list[int]]:
        model = with_shortcuts(self.model)
        noise = self._noise(len(sources))
        batches = like_lengths(sources, TOKENS_PER_BATCH)

        def decode_batch(numbers: list[int]) -> list[list[int]]:
            return decode(model, [sources[number] for number in numbers], noise[numbers])

        # The matrices are small: a batch for each core is quicker than all cores on each batch.
        cores = torch.get_num_threads()
        pool = ThreadPoolExecutor(cores, initializer=torch.set_num_threads, initargs=(1,))
        with threads(1), pool:
            decoded = chain.from_iterable(pool.map(decode_batch, batches))
            answers = dict(zip(chain.from_iterable(batches), decoded, strict=True))
        return [answers[number] for number in range(len(sources))]

    def _noise(self, sources: int) -> Tensor:
        zeros = torch.zeros(sources, self.limit, len(self.model.config.target_symbols))
        if self.generator is None:
            return zeros
        return -zeros.exponential_(generator=self.generator).log()  # Gumbel noise

    def _output(self, tokens: list[int]) -> Output:
        symbols = tuple(self.model.config.target_symbols[token] for token in tokens)
        return Output(symbols[:-1]) if symbols[-1] == "EOS" else Output(symbols, "truncated")

    @torch.no_grad()
    def trace(self, study: Sequence[Example], query: Symbols | str) -> Trace:
        """Answer one query, and keep what every layer of the network computed.

        Parameters
        ----------
        study : sequence of Example
            The study examples.
        query : tuple of str, or str
            The query's words, or its text with spaces between them.

        Returns
        -------
        Trace
            The symbols that the network read and wrote, and its layers' outputs.
        """
        study = tuple(study)
        words = tuple(query.split() if isinstance(query, str) else query)
        if advice := self.lacks(Episode(study, (Example(words),))):
            raise InputError(advice)
        [[output]] = self.predict([Task(study, (words,))])
        answered = Episode(study, (Example(words, output.symbols),))
        source, padding, target, _ = self.model.tensors([answered])
        _, batches = self.model.run_with_activations(source, padding, target)
        activations = {name: batch[0] for name, batch in batches.items()}
        return Trace(flatten(words, study), ["SOS", *output.symbols], activations)

    def lacks(self, episode: Episode) -> str | None:
        """Name the episode's symbols that are not in the vocabulary, and say what to do.

        Parameters
        ----------
        episode : Episode
            The episode to check.

        Returns
        -------
        str or None
            The advice, or None if the network knows every symbol.
        """
        config = self.model.config
        colours = [symbol for symbol in config.target_symbols if symbol not in MARKS]
        words = [symbol for symbol in config.source_symbols if symbol not in {*MARKS, *colours}]
        examples = episode.study + episode.queries
        missing = [word for e in examples for word in e.input if word not in words]
        missing += [colour for e in examples for colour in e.output if colour not in colours]
        if not missing:
            return None
        names = ", ".join(repr(symbol) for symbol in dict.fromkeys(missing))
        return (
            f"the network lacks {names}. Rename them to its words ({' '.join(words)}) and colours"
            f" ({' '.join(colours)}), or use --learner maml, designed, phrases or symbolic, which"
            " take any symbols"
        )
