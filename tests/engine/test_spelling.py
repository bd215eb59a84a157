import pytest

from engine.text.spelling import meant_by

KNOWN = ["llm", "rl", "search", "infer", "team-a", "gpu-12", "research-eu"]


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("lmm", "llm"),
        ("lr", "rl"),
        ("inference", "infer"),
        ("taem-a", "team-a"),
        ("Team_A", "team-a"),
        ("gpu-012", "gpu-12"),
        ("team-b", None),
        ("gpu-21", None),
        ("research-us", None),
        ("speech", None),
    ],
)
def test_a_typo_is_told_from_another_name(name, meant):
    assert meant_by(name, KNOWN) == meant
