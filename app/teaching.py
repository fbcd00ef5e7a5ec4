"""Teaching a model, a build in Renode or a board, all by the firmware's own learner."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hopfkit.core.build import is_build, load_build
from hopfkit.core.errors import CheckError, InputError
from hopfkit.core.model import GENERAL, MODEL_FILES, Model, load_model
from hopfkit.core.outputs import PathLike, check_output, output_folder
from hopfkit.core.progress import note
from hopfkit.data.corpus import Corpus
from hopfkit.device import learnt
from hopfkit.device.board import DEFAULT_BOARD, Board
from hopfkit.device.clips import clip_requests, collect_answers
from hopfkit.device.protocol import Message, Reply, Request, Status, Target
from hopfkit.device.reports import store_report
from hopfkit.device.serial_port import connect
from hopfkit.emulating import mismatches_of, open_build
from hopfkit.export.learning import learning_shape
from hopfkit.exporting import export_firmware
from hopfkit.read_back import ReadBack, from_replies, read_back
from hopfkit.renode.bench import Bench
from hopfkit.renode.image import Image, load_image
from hopfkit.reporting import write_report
from hopfkit.results import Taught
from hopfkit.sources import read_data
from hopfkit.train.evaluation import mark
from hopfkit.train.examples import clip_embeddings
from hopfkit.train.scoring import Scorer

MAX_CLIPS_PER_LABEL, CHECKED_CLIPS = 40, 4
WORK_BYTES = 1 << 16
FULL = (
    f"The store is full: it holds {learnt.MAX_EXAMPLES} examples and {learnt.SPARE_SLOTS} new labels. Nothing was "
    "changed. Use --forget or fewer clips, or export the model that was read back, which frees the store."
)
UNFORGETTABLE = "A label to forget is not there, or would leave fewer than two. Nothing was changed."


@dataclass(frozen=True)
class Lesson:
    """What to change, in order."""

    factory: bool
    forget: Sequence[str]
    clips: Corpus | None
    watch: bool

    def by_label(self) -> Iterator[tuple[bytes, Corpus]]:
        if self.clips:
            yield from ((label.encode(), self.clips.of_label(label)) for label in self.clips.labels)


def _teaching_clips(corpus: Corpus, known: list[str]) -> Corpus:
    """A manifest's train split, or else everything, thinned evenly to what the store can hold."""
    clips = corpus if corpus.made_splits else corpus.split("train") or corpus
    if long := [label for label in clips.labels if label not in known and len(label.encode()) >= learnt.LABEL_BYTES]:
        raise InputError(f"The label `{long[0]}` is too long for a device. Keep it under {learnt.LABEL_BYTES} bytes.")
    chosen = set()
    for label in clips.labels:
        own = clips.of_label(label).clips
        chosen |= {own[n * len(own) // MAX_CLIPS_PER_LABEL] for n in range(MAX_CLIPS_PER_LABEL)}
    if len(chosen) < len(clips):
        note(f"Note: {len(chosen)} of the {len(clips)} clips are used, at most {MAX_CLIPS_PER_LABEL} of each label.")
    return clips.where(chosen.__contains__)


def learn_on_host(model: Model, lesson: Lesson, bench: Bench) -> ReadBack:
    """Call the learner in a build's image, with embeddings that the host computes."""
    size, scorer = learning_shape(model).record.itemsize, Scorer(model)
    if lesson.clips and lesson.clips.baseline is not None:
        scorer.reservoir.tables["baseline"] = lesson.clips.baseline
    record, refused = bench.put(bytes(size)), 0xFFFFFFFF
    bench.call("fw_learnt_reset", record)
    for label in map(str.encode, lesson.forget):
        slot = bench.call("fw_learnt_find", record, bench.put(label), len(label))
        if slot == refused or not bench.call("fw_learnt_forget", record, slot):
            raise InputError(UNFORGETTABLE)
    for label, clips in lesson.by_label():
        slot = bench.call("fw_learnt_open", record, bench.put(label), len(label), learnt.WATCHED * lesson.watch)
        for embeddings in clip_embeddings(scorer, clips.sounds, learnt.CLIP_EXAMPLES, learnt.EXAMPLE_DECISIONS):
            if slot == refused or not all(
                bench.call("fw_learnt_add", record, slot, bench.put(e.tobytes())) for e in embeddings
            ):
                raise InputError(FULL)
    if lesson.clips or lesson.forget:
        bench.call("fw_learner_run", bench.put(bytes(WORK_BYTES)), record)
    return read_back(model, bench.read(record, size))


def lesson_requests(scorer: Scorer, lesson: Lesson) -> Iterator[Message]:
    """The lesson, in the protocol."""
    yield from [Message(Request.FACTORY)] * lesson.factory
    yield from (Message(Request.FORGET, label.encode()) for label in lesson.forget)
    for label, clips in lesson.by_label():
        yield Message(Request.LESSON, bytes([learnt.WATCHED * lesson.watch]) + label)
        samples = (scorer.sense([sound])[0] for sound in clips.sounds)
        yield from clip_requests(samples, scorer.reservoir.tables.get("baseline"))
    yield from [Message(Request.TRAIN)] * bool(lesson.clips or lesson.forget)


def _learn_on_device(target: Target, place: str, scorer: Scorer, lesson: Lesson) -> tuple[ReadBack, list[str]]:
    """Teach, read back, and have the device score a few clips again, to compare with what was read."""
    checks = lesson.clips.sounds[:: len(lesson.clips) // CHECKED_CLIPS + 1] if lesson.clips else []
    teaching, baseline = list(lesson_requests(scorer, lesson)), scorer.reservoir.tables.get("baseline")
    requests = [*teaching, Message(Request.READ), *clip_requests((scorer.sense([s])[0] for s in checks), baseline)]
    afterwards, answered = [], 0
    for reply in target.exchange(requests):
        if reply.type == Reply.STORE and reply.words()[1] > 1:
            note(store_report(reply))
        if answered >= len(teaching):
            afterwards.append(reply)
        elif reply.type == Reply.DONE and (status := reply.payload[0]):
            forgetting = teaching[answered].type == Request.FORGET
            reason = FULL if status == Status.FULL else UNFORGETTABLE if forgetting else ""
            raise (
                InputError(reason) if reason else CheckError(f"{place} answered {Status(status).name}. Teach it again.")
            )
        answered += reply.type == Reply.DONE
    found = from_replies(afterwards, place)
    taught = Scorer(found.model)
    taught.reservoir.tables = scorer.reservoir.tables
    answers = list(collect_answers(afterwards))
    return found, mismatches_of(
        taught, list(taught.score(checks)), answers, ["a taught clip"] * len(checks), found.slots
    )


def _learning_build(target: Path, scratch: Path) -> Path:
    record = load_build(target) if is_build(target) else None
    if record and record.learn:
        return target
    if record:
        note(f"Note: {target} was exported without --learn, so its model is exported again with it.")
    board, source = (Board.model_validate(record.board), record.input) if record else (DEFAULT_BOARD, None)
    export_firmware(target, scratch / "build", board=board, input=source, learn=True)
    return scratch / "build"


def _run(
    target: Path, data: PathLike | None, lesson: Lesson
) -> tuple[ReadBack, list[str], Corpus | None, Image | None]:
    def prepare(model: Model) -> tuple[Scorer, Corpus | None, Lesson]:
        scorer = Scorer(model)
        corpus = read_data(scorer, Path(data), None) if data else None
        return scorer, corpus, replace(lesson, clips=corpus and _teaching_clips(corpus, model.spec.labels))

    if not target.is_dir() and str(target) != GENERAL:
        if not target.is_char_device():
            raise InputError(f"{target} is not a model, a build or a serial port. Check the path.")
        with connect(str(target)) as board:
            replies = list(board.exchange([Message(Request.READ)]))
            scorer, corpus, lesson = prepare(from_replies(replies, board.name).factory)
            return *_learn_on_device(board, board.name, scorer, lesson), corpus, None
    model = load_model(target)
    learning_shape(model)
    scorer, corpus, lesson = prepare(model)
    with tempfile.TemporaryDirectory() as scratch:
        build = _learning_build(target, Path(scratch))
        image = load_image(build / "firmware.elf")
        if is_build(target):
            return *_learn_on_device(open_build(build)[2], str(target), scorer, lesson), corpus, image
    return learn_on_host(model, lesson, Bench(image, tracing=False)), [], corpus, image


def teach(
    target: PathLike,
    data: PathLike | None,
    output: PathLike,
    *,
    forget: Sequence[str] = (),
    factory: bool = False,
    watch: bool = False,
) -> Taught:
    """Add or improve the classes in `data`, and write what the target then knows as a model folder.

    `factory` first drops all that a board has learnt. `watch` makes these sounds the normal ones, so
    that the firmware raises `unknown` for any other. With no data, a board is only read.
    """
    check_output(Path(output), "model", MODEL_FILES)
    found, mismatches, corpus, image = _run(Path(target), data, Lesson(factory, forget or (), None, watch))
    model = found.model
    known = corpus and corpus.where(lambda clip: clip.label in model.spec.labels)
    if known and known.made_splits:  # Every clip was taught, so none is held out.
        known = replace(known, clips=[replace(clip, split="train") for clip in known.clips])
    with output_folder(Path(output), "model") as folder:
        model.write(folder)
        if known:
            write_report(folder / "report.html", model, known, [], {}, None)
    held_out = known and known.split("test")
    return Taught(
        output=str(output),
        labels=model.spec.labels,
        method=found.method,
        examples=found.examples,
        ram_bytes=image.ram_bytes if image else found.ram_bytes,
        accuracy=mark(Scorer(model), held_out).accuracy if held_out else None,
        mismatches=len(mismatches),
        failures=[f"The device and the model read back differ on {first}." for first in mismatches[:1]],
    )
