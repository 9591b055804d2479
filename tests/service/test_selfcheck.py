import subprocess

from support import checkpoints
from support.server import TTSJUDGE, sample_batch, zipped
from ttsjudge.app.planning import make_plan
from ttsjudge.batch import Row
from ttsjudge.published import published
from ttsjudge.schemas import ScoringOptions
from ttsjudge.settings import Settings


def test_real_judges_pass_and_toplines_are_printed(server):
    server.http.put("/v1/testsets/voices?lang=en", content=zipped(sample_batch(3))).raise_for_status()
    run = server.cli("selfcheck", "--judges", "whisper-tiny,ge2e,dnsmos", "--testset", "voices")
    assert run.returncode == 0, run.stdout + run.stderr
    assert run.stdout.count(" ok ") == 10 and "a speaker beats a stranger" in run.stdout
    assert "Human recordings" in run.stdout and "No published figures" in run.stdout


def test_wrong_weights_fail(tmp_path):
    spec = checkpoints.utmos22(tmp_path)
    (file := tmp_path / "judges.toml").write_text(
        f'[judges.utmos22]\nsource = "{spec.source}"\nrevision = "{spec.revision}"\n'
    )
    command = [*TTSJUDGE, "selfcheck", "--judges-file", file, "--judges", "utmos22,wavlm-large-sv"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 1
    failed = [" ".join(line.split("FAILED")[0].split()) for line in run.stdout.splitlines() if "FAILED" in line]
    assert failed == ["utmos22 clean speech beats noise", "wavlm-large-sv loads strictly"]


def test_published_figures_need_the_papers_set_and_judges():
    def figures(recordings=1088, lite=False, **options):
        plan = make_plan(
            Settings(lite=lite), ScoringOptions(**{"protocol": "seed-tts-eval"} | options), "en", "float16"
        )
        return published(plan, [Row(utt=str(n), text="x", audio={"human": "a"}) for n in range(recordings)])

    assert figures().toplines == {"wer_mean": 0.0214, "sim": 0.734, "mos": 3.52}
    assert figures(1500, protocol="msbench").toplines["wer"] == 0.0774
    assert [figures(1087), figures(lite=True), figures(judges="whisper-base"), figures(protocol="default")] == [
        None
    ] * 4


def test_each_protocol_and_language_has_its_judges():
    def judges(protocol, lang):
        plan = make_plan(Settings(), ScoringOptions(protocol=protocol), lang, "float16")
        return [f"{judge.name} {judge.precision}" for judge in plan.judges]

    assert judges("default", "en") == ["whisper-large-v3 float16", "wavlm-sv float32", "utmos22 float32"]
    assert judges("msbench", "ky")[0] == judges("default", "kk")[0] == "gigaam float32"
    assert judges("seed-tts-eval", "zh")[:2] == ["paraformer-zh float32", "wavlm-large-sv float32"]
    assert judges("f5-tts", "en")[0] == "faster-whisper-large-v3 float16"
