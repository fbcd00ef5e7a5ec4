"""Data sets as they are published or labelled, and what `inspect` says of them."""

import shutil

import numpy as np
import pytest
import soundfile
import soxr

import hopfkit
from hopfkit.data.corpus import Source, load_corpus
from hopfkit.data.dataset import find_clips


def lay_out(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return [(str(clip.path.relative_to(root)), clip.label, clip.group, clip.split) for clip in find_clips(root)]


def test_speech_commands(tmp_path):
    names = [f"yes/{letter * 8}_nohash_0.wav" for letter in "abc"]
    files = dict.fromkeys([*names, "_background_noise_/pink.wav"], "") | {
        "validation_list.txt": names[1],
        "testing_list.txt": names[2],
    }
    assert lay_out(tmp_path, files) == [
        (n, "yes", n[4:12], s) for n, s in zip(names, ("train", "validation", "test"), strict=True)
    ]


def test_esc_50(tmp_path):
    text = "filename,fold,target,category,esc10,src_file,take\n"
    text += "1-7-A-0.wav,1,0,dog,True,7,A\n5-9-A-4.wav,5,4,frog,False,9,A\n"
    expected = [("audio/1-7-A-0.wav", "dog", "7", "train"), ("audio/5-9-A-4.wav", "frog", "9", "test")]
    assert lay_out(tmp_path, {"meta/esc50.csv": text}) == expected


def test_urbansound8k(tmp_path):
    text = "slice_file_name,fsID,start,end,salience,fold,classID,class\n"
    text += "7-3-0-0.wav,7,0,1,1,9,3,dog_bark\n8-8-0-0.wav,8,0,1,1,10,8,siren\n"
    expected = [
        ("audio/fold9/7-3-0-0.wav", "dog_bark", "7", "validation"),
        ("audio/fold10/8-8-0-0.wav", "siren", "8", "test"),
    ]
    assert lay_out(tmp_path, {"metadata/UrbanSound8K.csv": text}) == expected


def test_a_long_recording_with_audacity_labels(tmp_path):
    ramp = np.arange(32_000, dtype=np.int16)
    soundfile.write(tmp_path / "day one.WAV", ramp, 8000)
    (tmp_path / "day one.txt").write_text(
        "\ufeff0,5\t1,0\thé llo\r\n\\\t100\t900\r\n\r\n3.0\t3.0\tclick\r\n", newline=""
    )
    corpus = load_corpus(tmp_path, Source(8000))
    assert [(clip.label, sound[0], sound[-1]) for clip, sound in zip(corpus.clips, corpus.sounds, strict=True)] == [
        ("hé llo", 4000, 8000),
        ("click", 20_000, 28_000),
    ]
    for text, named in ("1\t2\ta\n2\t3\n", "line 2"), ("9\t10\ta\n", "ends before"):
        (tmp_path / "day one.txt").write_text(text)
        with pytest.raises(hopfkit.InputError, match=named):
            load_corpus(tmp_path, Source(8000))


def test_one_clip_gets_the_same_label_in_every_format(model, sounds, tmp_path):
    sound = soundfile.read(sounds / "falling/synthetic-3.wav")[0]
    saved = {"a.wav": 96_000, "b.FLAC": 22_050, "c d.ogg": 48_000, "é.mp3": 44_100, "f.aiff": 16_000}
    for name, rate_hz in saved.items():
        soundfile.write(tmp_path / name, np.tile(soxr.resample(sound, 8000, rate_hz)[:, None], 2), rate_hz)
    assert {clip.label for clip in hopfkit.predict(model, [tmp_path / name for name in saved]).clips} == {"falling"}


def test_inspect_finds_what_is_wrong_with_a_data_set(cli, sounds, tmp_path):
    for number in range(5):
        shutil.copy(sounds / f"beeps/synthetic-{number}.wav", tmp_path / f"{number}.wav")
    shutil.copy(tmp_path / "0.wav", tmp_path / "copy.wav")
    soundfile.write(tmp_path / "loud.wav", np.sin(np.arange(800)).clip(-0.5, 0.5) * 2, 8000)
    soundfile.write(tmp_path / "silent.wav", np.zeros(800), 8000)
    lines = [f"{name}.wav,a,train" for name in (*range(5), "loud", "silent", "missing")] + ["copy.wav,b,test"]
    (tmp_path / "manifest.csv").write_text("\n".join(["path,label,split", *lines]))
    done = cli("inspect", tmp_path, "--json", "--plot", tmp_path / "plot.png")
    assert (done.returncode, done.json["labels"]) == (0, {"a": {"train": 8}, "b": {"test": 1}})
    expected = ("1 identical sounds", "lopsided", "loud.wav: clipping", "silent.wav: it is silent", "missing.wav")
    assert all(part in problem for part, problem in zip(expected, done.json["problems"], strict=True))
    assert hopfkit.inspect(sounds).problems == []


def test_inspect_describes_models_and_builds(cli, model, build):
    assert cli("inspect", model, "--json").json["labels"] == ["beeps", "falling", "knocks", "rising"]
    assert "nucleo-f446re" in cli("inspect", build).stdout
    assert hopfkit.inspect(model / "model.tflite").operators["DEPTHWISE_CONV_2D"] == 4
