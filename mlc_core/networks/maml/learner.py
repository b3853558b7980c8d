"""Learning an episode by gradient steps, and the outer loss that trains the network to do so."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from mlc_core.language.episodes import Episode, Task
from mlc_core.networks.maml.pointer import Embeddings, Pointer, batches
from mlc_core.networks.own_symbols import Answers, Examples, Vocabulary, in_batches, write
from mlc_core.training.weights import LIMIT, Network

TASKS_AT_ONCE = 32


@dataclass(frozen=True)
class MAML(Network):
    model: Pointer
    limit: int = LIMIT
    steps: int | None = None  # by default, the number in the model's configuration

    @property
    def fingerprint(self) -> str:
        return f"{super().fingerprint} {self.steps}"

    def predict(self, tasks: Sequence[Task]) -> Answers:
        return in_batches(self._answer, tasks, TASKS_AT_ONCE)

    @torch.no_grad()
    def _answer(self, tasks: Sequence[Task]) -> Answers:
        model, known = self.model, [Vocabulary.of(task) for task in tasks]
        embeddings = adapt(model, tasks, model.config.steps if self.steps is None else self.steps)

        def choose(begun: Examples) -> list[int]:
            chosen = torch.empty(sum(map(len, begun)), dtype=torch.long)
            for places, batch in batches(begun, known, model.places.device).items():
                chosen[[*places]] = model(embeddings, batch)[batch.ends].argmax(-1).cpu()
            return chosen.tolist()

        return write(tasks, choose, self.limit)


def adapt(model: Pointer, tasks: Sequence[Task], steps: int) -> Embeddings:
    """The tasks' embeddings after that many gradient steps on their study examples."""
    vocabularies = [Vocabulary.of(task) for task in tasks]
    study = batches([task.study for task in tasks], vocabularies, model.places.device)
    embeddings = model.grow(vocabularies)
    uses = torch.ones_like(embeddings.roles[..., 0])
    for batch in study.values():
        symbols = batch.episode[:, None], batch.symbols
        uses.index_put_(symbols, batch.real.to(uses), accumulate=True)
    rates = model.log_role_rates.exp(), model.log_meaning_rate.exp()
    for _ in range(steps):
        with torch.enable_grad():
            loss = model.surprise(Embeddings(*map(Tensor.requires_grad_, embeddings)), study)
        gradients = torch.autograd.grad(loss, embeddings, create_graph=torch.is_grad_enabled())
        moves = (_damp(gradient / uses[..., None]) for gradient in gradients)
        parts = zip(embeddings, rates, moves, strict=True)
        embeddings = Embeddings(*(part - rate * move for part, rate, move in parts))
    return embeddings


def meta_loss(model: Pointer, episodes: Sequence[Episode], steps: int) -> Tensor:
    """The loss on the queries after adapting. Its gradient runs back through every step."""
    tasks = [episode.task for episode in episodes]
    known = [Vocabulary.of(task) for task in tasks]
    answerable = [known[n].answerable(episode.queries) for n, episode in enumerate(episodes)]
    queries = batches(answerable, known, model.places.device)
    symbols = sum(len(query.output) + 1 for some in answerable for query in some)
    return model.surprise(adapt(model, tasks, steps), queries) / symbols


def _damp(gradient: Tensor) -> Tensor:
    """Keeps each symbol's step under unit length, smoothly."""
    return gradient * (1 + gradient.square().sum(-1, keepdim=True)).rsqrt()
