"""Computing feature values from audio, in parallel. A file is read once for all that needs it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from instbench.arrays import Floats
from instbench.audio import Audio, decode, read_file
from instbench.data.storage.reading import Sound, by_recording, read_sounds
from instbench.errors import InstbenchError, count, some
from instbench.features.extractor import Extractor, Variation
from instbench.features.rows import Row, to_row
from instbench.files import sha256
from instbench.parallel import batch_size, parallel_map, threads_or_processes
from instbench.plugins import explain
from instbench.progress import progress_bar

# The id of a made-up sound, which is no clip.
TONE = "the test tone"
# Starting worker processes takes longer than this many clips do.
_FEWEST_CLIPS_FOR_PROCESSES = 100
# Of decoded audio, in a job that is on its way to a worker or in a batch: 16 MiB.
_MOST_SAMPLES_HELD = 2**22
_SMALL_JOBS = 16

_Samples = tuple[Floats, int]
_Varying = Callable[[Audio, str], _Samples]


class Unreadable(InstbenchError):
    """The fault is the audio's, not the feature set's."""


class Request(NamedTuple):
    # It seeds a variation, and so is the clip's id if it has one.
    id: str
    name: str
    audio: Sound | Path | Audio | Unreadable
    # Which of the feature sets are wanted, by position.
    sets: tuple[int, ...] = (0,)


class Outcome(NamedTuple):
    id: str
    set: int
    row: Row | InstbenchError
    warnings: tuple[str, ...] = ()


def extract(sets: Sequence[Extractor], requests: Sequence[Request]) -> Iterator[list[Outcome]]:
    """Outcomes in no set order, as each job finishes."""
    total = sum(len(request.sets) for request in requests)
    wanted = [sets[n] for n in sorted({n for request in requests for n in request.sets})]
    if not wanted:
        return
    places = {each.runs_on for each in wanted}
    is_known = all(each.is_built_in for each in wanted)
    jobs = _jobs(requests, max(each.batch_size for each in wanted), start_small=not is_known)
    work = partial(_run, sets)
    if places == {"threads"}:
        done = parallel_map(work, jobs, "threads")
    elif places == {"threads if few"}:
        done = parallel_map(work, jobs, threads_or_processes(total), total > 8)
    else:
        many = total >= _FEWEST_CLIPS_FOR_PROCESSES and "this thread" not in places
        done = parallel_map(work, jobs, "processes", many)
    clips = sum(request.id != TONE for request in requests)
    with progress_bar(_title(wanted), clips, "clips") as bar:
        for outcomes in done:
            yield outcomes
            bar.update(len({outcome.id for outcome in outcomes} - {TONE}))


def _title(sets: Sequence[Extractor]) -> str:
    title = f"{some(dict.fromkeys(each.name for each in sets), 4)} features"
    if variants := len({each.variation.name for each in sets if each.variation}):
        return f"{title}, with {count(variants, 'variant')} of each clip"
    return title


def _jobs(requests: Sequence[Request], batch: int, start_small: bool) -> Iterator[list[Request]]:
    """A worker reads whole recordings. One with too much of the work is read here, and shared."""
    size = max(batch, batch_size(len(requests)))
    groups = _by_recording(requests)
    if batch > 1:
        groups.sort(key=lambda group: _seconds(group[0]))
    most = max(size, 16, len(requests) // 32)
    shared = ([each] for group in groups if len(group) > most for each in _decoded(group))
    waiting = chain((group for group in groups if len(group) <= most), shared)
    # The first answers show the pace of code that may be very slow.
    first = islice(_gathered(waiting, batch), _SMALL_JOBS if start_small else 0)
    return chain(first, _gathered(waiting, size))


def _by_recording(requests: Sequence[Request]) -> list[list[Request]]:
    sounds = [request.audio for request in requests if isinstance(request.audio, Sound)]
    request_of = {id(request.audio): request for request in requests}
    others = [[request] for request in requests if not isinstance(request.audio, Sound)]
    return others + [[request_of[id(sound)] for sound in group] for group in by_recording(sounds)]


def _seconds(request: Request) -> float:
    return request.audio.source.seconds if isinstance(request.audio, Sound) else 0


def _gathered(groups: Iterable[list[Request]], size: int) -> Iterator[list[Request]]:
    gathered: list[Request] = []
    samples = 0
    for group in groups:
        gathered += group
        samples += sum(len(each.audio.samples) for each in group if isinstance(each.audio, Audio))
        if len(gathered) >= size or samples >= _MOST_SAMPLES_HELD:
            yield gathered
            gathered, samples = [], 0
    if gathered:
        yield gathered


def _decoded(group: list[Request]) -> Iterator[Request]:
    """One recording's requests, each with its audio or the reason why there is none."""
    waiting = {id(request.audio): request for request in group}
    try:
        if isinstance(path := group[0].audio, Path):
            yield group[0]._replace(audio=decode(read_file(path)))
            return
        for sound, audio in read_sounds([r.audio for r in group if isinstance(r.audio, Sound)]):
            yield waiting.pop(id(sound))._replace(audio=audio)
    except (OSError, InstbenchError) as error:
        cause = f"can't be read: {error.strerror}" if isinstance(error, OSError) else str(error)
        waiting = {key: each._replace(audio=Unreadable(cause)) for key, each in waiting.items()}
    yield from waiting.values()


def _run(sets: Sequence[Extractor], job: list[Request]) -> list[Outcome]:
    outcomes: list[Outcome] = []
    by_variation = defaultdict(list)
    for number, features in enumerate(sets):
        variation = features.variation
        opening = features.opening if variation and variation.for_training else None
        by_variation[variation and variation.name, opening].append(number)
    decoded = ([each] for group in _by_recording(job) for each in _decoded(group))
    for batch in _gathered(decoded, max(each.batch_size for each in sets)):
        # Each opening and each variant is made once, for all that want it.
        source = cache(_source)
        for (_, opening), numbers in by_variation.items():
            varied = cache(partial(_varied, sets[numbers[0]].variation, partial(source, opening)))
            for number in numbers:
                wanting = [request for request in batch if number in request.sets]
                outcomes += _outcomes(sets[number], number, wanting, varied)
    return _sharing_names(outcomes)


def _outcomes(
    features: Extractor, number: int, batch: list[Request], varied: _Varying
) -> Iterator[Outcome]:
    heard = []
    for request in batch:
        if isinstance(request.audio, Audio):
            heard.append((request, request.audio))
        elif isinstance(request.audio, Unreadable):
            yield Outcome(request.id, number, request.audio)
    for (request, audio), row in zip(heard, _rows(features, heard, varied), strict=True):
        yield Outcome(request.id, number, row, audio.warnings)


def _rows(
    features: Extractor, heard: list[tuple[Request, Audio]], varied: _Varying
) -> list[Row | InstbenchError]:
    if not heard:
        return []
    transform = features.load()
    try:
        batch = [varied(audio, request.id) for request, audio in heard]
        rows = [to_row(answer) for answer in transform(batch)]
    except (Exception, SystemExit) as error:
        if len(heard) > 1:  # To find whose fault it is.
            return [row for one in heard for row in _rows(features, [one], varied)]
        return [InstbenchError(f"{heard[0][0].name}: {features.name} failed: {explain(error)}")]
    return [
        _if_finite(f"{r.name}: {features.name}", row)
        for (r, _), row in zip(heard, rows, strict=True)
    ]


def _source(opening: Callable[[Floats, int], _Samples] | None, audio: Audio) -> _Samples:
    return opening(audio.samples, audio.rate) if opening else (audio.samples, audio.rate)


def _varied(
    variation: Variation | None, source: Callable[[Audio], _Samples], audio: Audio, clip_id: str
) -> _Samples:
    if not variation:
        return source(audio)
    rng = np.random.default_rng(int(sha256(clip_id + variation.name), 16))
    return variation.apply(*source(audio), rng)


def _if_finite(subject: str, row: Row) -> Row | InstbenchError:
    if not row.values.size:
        return InstbenchError(f"{subject} gave no values.")
    if not (finite := np.isfinite(row.values)).all():
        odd = (name for name, good in zip(row.layout.columns, finite.flat, strict=True) if not good)
        return InstbenchError(f"{subject} gave NaN or infinity for {some(odd)}.")
    return row


def _sharing_names(outcomes: list[Outcome]) -> list[Outcome]:
    """So that a job's answer holds the columns' names once, not for each clip."""
    names: dict[tuple[str, ...], tuple[str, ...]] = {}
    return [
        each._replace(row=Row(row.values, names.setdefault(row.names, row.names)))
        if isinstance(row := each.row, Row)
        else each
        for each in outcomes
    ]


def describe_files(
    features: Extractor, files: Sequence[str | Audio]
) -> list[tuple[Floats | None, tuple[str, ...]]]:
    """For audio outside a dataset: each one's flat values and warnings; or None, and the cause."""
    requests = [
        Request(str(number), "its features", Path(file) if isinstance(file, str) else file)
        for number, file in enumerate(files)
    ]
    outcomes = sorted(chain(*extract([features], requests)), key=lambda each: int(each.id))
    return [
        (row.values.ravel(), warnings) if isinstance(row, Row) else (None, (str(row),))
        for _, _, row, warnings in outcomes
    ]
